#include "bench/model/Recorded.h"

#include "rules/cost/Workload.h"
#include "tool/cache/Encoding.h"

namespace memlift {

size_t countWorkloads(const Forecast &Phase) { return Phase.Launches->size(); }

std::string encodeRecorded(llvm::ArrayRef<Recorded> All) { return cache::encode(All); }

std::vector<Recorded> decodeRecorded(llvm::StringRef Bytes) {
  return cache::Decoder(Bytes).next<std::vector<Recorded>>();
}

} // namespace memlift

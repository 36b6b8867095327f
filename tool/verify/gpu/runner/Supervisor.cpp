#include "tool/verify/gpu/runner/Supervisor.h"
#include "tool/verify/gpu/Document.h"
#include "tool/verify/gpu/runner/Trial.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/FormatVariadic.h"

#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace memlift::gpu {
namespace {

/// The first context on an idle machine can take many seconds, whatever the kernels need.
constexpr unsigned StartUpSeconds = 120;

struct Job {
  const StoredKernel *Kernel;
  const StoredLaunch *Given;
  MutableArrayRef<LaunchResult> Rows; ///< One for each variant, or one with no name.
  std::vector<std::string> Open;      ///< The names of those that have no result yet.

  /// A result with no name is for all that are open.
  void settle(const LaunchResult &Result) {
    for (LaunchResult &Row : Rows) {
      if (!is_contained(Open, Row.Variant) || !is_contained({std::string(), Row.Variant}, Result.Variant))
        continue;
      erase(Open, Row.Variant);
      Row.Variant = std::exchange(Row, Result).Variant;
      Row.Launch = Given->Text;
    }
  }
};

/// Such a variant may have written anywhere, so the others start again in a new process.
bool isOneVariantsFailure(const LaunchResult &Result) {
  return !Result.Variant.empty() && Result.What != LaunchResult::Outcome::Same;
}

/// The child's side. It sends a JSON object a line: "device" or "error" first, then for each launch any number of
/// "stake" and one "results" or "failure".
void work(ArrayRef<Job> Jobs, unsigned TimeLimit, int Channel) {
  raw_fd_ostream Out(Channel, /*shouldClose=*/false);
  auto Send = [&](StringRef Kind, json::Value Body) {
    Out << json::Value(json::Object{{Kind, std::move(Body)}}) << '\n';
    Out.flush();
  };
  Expected<Device> Gpu = Device::open();
  if (!Gpu)
    return Send("error", jsonText(toString(Gpu.takeError())));
  Send("device", jsonText(Gpu->Description));
  for (const Job &Next : Jobs) {
    if (Next.Open.empty())
      continue;
    Expected<std::vector<LaunchResult>> Results =
        runTrial(*Gpu, *Next.Kernel, *Next.Given, Next.Open, TimeLimit,
                 [&](const LaunchResult &Stake) { Send("stake", json::Array{Stake}); });
    if (!Results)
      return Send("failure", jsonText(toString(Results.takeError())));
    Send("results", *Results);
    if (isOneVariantsFailure(Results->front()))
      return;
  }
}

class Child {
public:
  Child() = default;
  Child(const Child &) = delete;

  ~Child() {
    if (Id <= 0)
      return;
    kill(Id, SIGKILL);
    sys::RetryAfterSignal(-1, waitpid, Id, nullptr, 0);
    close(Channel);
  }

  /// The parent never touches the driver, which makes it safe to fork.
  Error start(ArrayRef<Job> Jobs, unsigned TimeLimit) {
    int Ends[2];
    Id = pipe2(Ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (Id < 0)
      return createStringError("cannot start a process: " + sys::StrError());
    if (Id == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      // A kernel's printf would appear once for each of its hundreds of runs.
      if (int Null = open("/dev/null", O_WRONLY); Null >= 0)
        dup2(Null, STDOUT_FILENO);
      work(Jobs, TimeLimit, Ends[1]);
      _exit(0);
    }
    close(Ends[1]);
    Channel = Ends[0];
    return Error::success();
  }

  /// An empty object if the child stays silent for that long.
  Expected<json::Object> receive(unsigned Seconds) {
    while (Pending.find('\n') == std::string::npos) {
      pollfd Watch{Channel, POLLIN, 0};
      if (sys::RetryAfterSignal(-1, poll, &Watch, 1, Seconds * 1000) == 0)
        return json::Object();
      char Chunk[4096];
      ssize_t Count = sys::RetryAfterSignal(-1, read, Channel, &Chunk[0], sizeof(Chunk));
      if (Count <= 0)
        return createStringError("the process that drives the GPU died");
      Pending.append(Chunk, Count);
    }
    size_t End = Pending.find('\n');
    json::Value Message = cantFail(json::parse(StringRef(Pending).take_front(End)));
    Pending.erase(0, End + 1);
    return std::move(*Message.getAsObject());
  }

private:
  pid_t Id = 0;
  int Channel = -1;
  std::string Pending;
};

Expected<std::string> awaitDevice(Child &Worker) {
  json::Object Message;
  MEMLIFT_TRY(Worker.receive(StartUpSeconds).moveInto(Message));
  if (std::optional<StringRef> Name = Message.getString("device"))
    return Name->str();
  return createStringError("no usable GPU: " + Message.getString("error").value_or("the driver does not answer") +
                           "; run this folder on a machine with an NVIDIA GPU and its driver");
}

struct Answer {
  std::vector<LaunchResult> Results; ///< As runTrial gives them.
  bool ChildIsSound = false;
};

Expected<Answer> awaitAnswer(Child &Worker, unsigned TimeLimit) {
  std::vector<LaunchResult> Latest(1);
  while (true) {
    json::Object Message;
    MEMLIFT_TRY(Worker.receive(TimeLimit).moveInto(Message));
    if (Message.empty()) {
      Latest.front().Reason += formatv(" did not end within {0} s", TimeLimit);
      return Answer{Latest};
    }
    if (std::optional<StringRef> Failure = Message.getString("failure")) {
      Latest.front().Reason += " failed: " + Failure->str();
      return Answer{Latest};
    }
    json::Path::Root Root;
    Latest.clear();
    if (!fromJSON(Message.begin()->second, Latest, Root))
      return Root.getError();
    if (Message.get("results"))
      return Answer{Latest, !isOneVariantsFailure(Latest.front())};
  }
}

/// Takes from Jobs those that one child gets through.
Error runChild(MutableArrayRef<Job> &Jobs, unsigned TimeLimit, Results &Found) {
  Child Worker;
  MEMLIFT_TRY(Worker.start(Jobs, TimeLimit));
  MEMLIFT_TRY(awaitDevice(Worker).moveInto(Found.Device));
  for (Answer Got{.ChildIsSound = true}; Got.ChildIsSound && !Jobs.empty();) {
    Job &Next = Jobs.front();
    if (Error Failure = awaitAnswer(Worker, TimeLimit).moveInto(Got)) {
      // A kernel cannot kill the host process, so this says nothing about any version.
      Got = {{{.Reason = toString(std::move(Failure))}}};
      Found.Errors.push_back(Next.Given->Text + ": " + Got.Results.front().Reason);
    }
    for (const LaunchResult &Result : Got.Results)
      Next.settle(Result);
    // Or a variant that hangs would cost the time limit once for every launch.
    if (const LaunchResult &First = Got.Results.front(); isOneVariantsFailure(First))
      for (Job &Later : Jobs)
        if (Later.Kernel == Next.Kernel)
          Later.settle({.Reason = "not run, as it failed on an earlier launch", .Variant = First.Variant});
    Jobs = Jobs.drop_while([](const Job &Each) { return Each.Open.empty(); });
  }
  return Error::success();
}

} // namespace

Results superviseLaunches(ArrayRef<StoredKernel> Kernels, unsigned TimeLimit) {
  Results Found;
  Found.Kernels.resize(Kernels.size());
  std::vector<Job> Jobs;
  for (auto [Kernel, Entry] : zip_equal(Kernels, Found.Kernels)) {
    std::vector<std::string> Names(Kernel.Variants.empty());
    for (const BundledVariant &Each : Kernel.Variants)
      Names.push_back(Each.Name);
    Entry = {Kernel.File, Kernel.Name};
    for (const StoredLaunch &Given : Kernel.Launches)
      for (const std::string &Name : Names)
        Entry.Launches.push_back({.Launch = Given.Text, .Reason = "not run", .Variant = Name});
    for (auto [Index, Given] : enumerate(Kernel.Launches))
      Jobs.push_back(
          {&Kernel, &Given, MutableArrayRef(Entry.Launches).slice(Index * Names.size(), Names.size()), Names});
  }
  for (MutableArrayRef<Job> Left = Jobs; !Left.empty();) {
    if (Error Failure = runChild(Left, TimeLimit, Found)) {
      Found.Errors.push_back(toString(std::move(Failure)));
      break;
    }
  }
  return Found;
}

} // namespace memlift::gpu

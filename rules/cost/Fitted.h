// The constants that are fitted to timings. The two lists say what each is. They are used for every architecture.
#pragma once

namespace memlift {

struct FittedConstants {
#define FITTED(Name, Value, Before, What) double Name = Value;
#include "rules/cost/Fitted.def"
#include "rules/cost/FittedStreams.def"
#undef FITTED
};

} // namespace memlift

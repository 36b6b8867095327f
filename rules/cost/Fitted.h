// The constants that are fitted to timings. Fitted.def says what each is. They are used for every architecture.
#pragma once

namespace memlift {

struct FittedConstants {
#define FITTED(Name, Value, Before, What) double Name = Value;
#include "rules/cost/Fitted.def"
#undef FITTED
};

} // namespace memlift

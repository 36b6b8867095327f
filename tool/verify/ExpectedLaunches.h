// In: the device-side AST of one translation unit.
// Out: the launches that each kernel is likely to get, for predictions: its launch lines, then those of the host code.
// A bad line is left out. The commands that run launches report it.
#pragma once

#include "rules/model/Launches.h"

namespace clang {
class Preprocessor;
} // namespace clang

namespace memlift {

LaunchSource readExpectedLaunches(clang::ASTContext &Context, clang::Preprocessor &Macros);

} // namespace memlift

// A row length that is a template parameter can be changed where a call gives it, if it serves for nothing else there.
#pragma once

#include "rules/pad-tile/Layout.h"

namespace memlift::padding {

/// The layout, with each such use moved out to the furthest argument that has no other effect.
Layout withOuterArguments(Program &Unit, const SourceText &Source, Layout Rows);

} // namespace memlift::padding

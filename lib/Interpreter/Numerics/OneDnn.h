//===- OneDnn.h - The primitives that come from oneDNN --------------------===//

#ifndef LITEFIT_INTERPRETER_NUMERICS_ONEDNN_H
#define LITEFIT_INTERPRETER_NUMERICS_ONEDNN_H

#include "Interpreter/Numerics/Window.h"

namespace litefit {

/// Null if oneDNN has no generated kernel for the shape.
std::unique_ptr<WindowOperation> planOneDnnConvolution(const WindowShape &shape,
                                                       const Filter &filter);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_NUMERICS_ONEDNN_H

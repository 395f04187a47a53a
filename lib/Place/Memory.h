//===- Memory.h - Peak activation memory ----------------------------------===//

#ifndef LITEFIT_PLACE_MEMORY_H
#define LITEFIT_PLACE_MEMORY_H

#include "Dialect/TFLDialect.h"

namespace litefit {

/// The most bytes of tensors other than constants that are live at once while
/// `function` runs in its present order, the subgraphs that it calls included.
/// A dynamic size counts as 1. Kernels' scratch buffers don't count.
uint64_t getPeakActivationBytes(func::FuncOp function);
/// The highest among the model's entry points.
uint64_t getPeakActivationBytes(ModuleOp module);
/// Whether the peak depends on more than the batch of the inputs.
bool hasDynamicSizes(ModuleOp module);

/// Reorders the ops of each function if that lowers its peak. Effects keep
/// their order.
void orderForLowMemory(ModuleOp module);

} // namespace litefit

#endif // LITEFIT_PLACE_MEMORY_H

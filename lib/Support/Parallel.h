//===- Parallel.h - The process's worker threads --------------------------===//

#ifndef LITEFIT_SUPPORT_PARALLEL_H
#define LITEFIT_SUPPORT_PARALLEL_H

#include "llvm/ADT/STLFunctionalExtras.h"

namespace litefit {

/// Sets how many workers `parallelFor` uses; 0 means one for each core.
void setWorkerCount(unsigned count);
unsigned getWorkerCount();

/// Calls `body(index, worker)` for each index below `count`, handing indices
/// out in order. `worker` is below `getWorkerCount()`, and no two concurrent
/// calls of `body` share it. A nested loop runs on its caller's thread alone,
/// as worker 0.
void parallelFor(size_t count,
                 llvm::function_ref<void(size_t index, unsigned worker)> body);

} // namespace litefit

#endif // LITEFIT_SUPPORT_PARALLEL_H

//===- Work.h - How many runs of a model cost next to nothing -------------===//

#ifndef LITEFIT_ACCURACY_WORK_H
#define LITEFIT_ACCURACY_WORK_H

#include "Evaluate/Samples.h"

namespace litefit {

/// The samples that `module` runs in about a second of one core. They are
/// counted and not timed, so that results depend on no clock.
mlir::FailureOr<size_t> countCheapRuns(mlir::ModuleOp module,
                                       const Samples &samples);

} // namespace litefit

#endif // LITEFIT_ACCURACY_WORK_H

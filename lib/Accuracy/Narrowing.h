//===- Narrowing.h - Keeps the narrower ranges that pay -------------------===//

#ifndef LITEFIT_ACCURACY_NARROWING_H
#define LITEFIT_ACCURACY_NARROWING_H

#include "Accuracy/Accuracy.h"
#include "Accuracy/Jury.h"

namespace litefit {

/// Clips by histograms and searches ranges, each only if `jury` finds a gain.
/// Returns a copy of the float `module` with those ranges; null if none won.
mlir::FailureOr<mlir::OwningOpRef<mlir::ModuleOp>>
narrowRanges(mlir::ModuleOp module, Jury &jury, const AccuracyOptions &options);

} // namespace litefit

#endif // LITEFIT_ACCURACY_NARROWING_H

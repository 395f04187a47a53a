//===- FitWeights.h - Bias correction and error-compensated rounding ------===//

#ifndef LITEFIT_ACCURACY_FITWEIGHTS_H
#define LITEFIT_ACCURACY_FITWEIGHTS_H

#include "Accuracy/Accuracy.h"
#include "Evaluate/Samples.h"

#include "mlir/IR/OwningOpRef.h"

namespace litefit {

/// Quantizes the activations of `module` and the weights of its layers, whose
/// biases it corrects; quantizeWeights does the rest. Layers are fitted to
/// `samples` if there are any, and else to the calibrated statistics. Returns
/// the float module as it was.
mlir::FailureOr<mlir::OwningOpRef<mlir::ModuleOp>>
fitWeights(mlir::ModuleOp module, const Samples *samples,
           const AccuracyOptions &options);

} // namespace litefit

#endif // LITEFIT_ACCURACY_FITWEIGHTS_H

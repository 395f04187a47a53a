//===- Diagnosis.h - Says where the error of a poor result comes from -----===//

#ifndef LITEFIT_ACCURACY_DIAGNOSIS_H
#define LITEFIT_ACCURACY_DIAGNOSIS_H

#include "Accuracy/Accuracy.h"
#include "Evaluate/Comparison.h"

namespace litefit {

/// If `result` is poor, warns of it, names the tensors that cause most of the
/// error, and gives the options that would help. `prepared` is the float module
/// that quantizeAccurately returned.
mlir::LogicalResult explainPoorAccuracy(mlir::ModuleOp prepared,
                                        const Samples &samples,
                                        const Comparison &result,
                                        const AccuracyOptions &options);

} // namespace litefit

#endif // LITEFIT_ACCURACY_DIAGNOSIS_H

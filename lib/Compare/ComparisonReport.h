//===- ComparisonReport.h - Tells how two models differ -------------------===//

#ifndef LITEFIT_COMPARE_COMPARISONREPORT_H
#define LITEFIT_COMPARE_COMPARISONREPORT_H

#include "Compare/TensorErrors.h"
#include "Evaluate/Comparison.h"
#include "llvm/Support/JSON.h"

namespace litefit {

void printOutputs(const Comparison &comparison, raw_ostream &os);

/// The fields `tensors`, `ranking` and `tensor_samples` of a report.
llvm::json::Object describeTensors(const TensorErrors &errors,
                                   ModuleOp candidate);
/// The few layers that cause most of the error.
void printRanking(const TensorErrors &errors, raw_ostream &os);

} // namespace litefit

#endif // LITEFIT_COMPARE_COMPARISONREPORT_H

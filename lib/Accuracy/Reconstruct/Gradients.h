//===- Gradients.h - Back-propagation through ops without weights ---------===//

#ifndef LITEFIT_ACCURACY_RECONSTRUCT_GRADIENTS_H
#define LITEFIT_ACCURACY_RECONSTRUCT_GRADIENTS_H

#include "Dialect/TFLDialect.h"
#include "Interpreter/OpRunner.h"

namespace litefit {

/// One run of an op, and the gradient of a loss by one of its results.
struct BackwardStep {
  Operation *op;
  /// Runs the op without rounding its results.
  const OpRunner &runner;
  /// Constants included.
  ArrayRef<Tensor> operands;
  unsigned result;
  const Tensor &gradient;
};

/// Whether `addGradient` knows `op`.
bool hasGradient(Operation *op);

/// Adds to `sum` the gradient by the real operand `number`. A fused activation
/// is the caller's to account for.
llvm::Error addGradient(const BackwardStep &step, unsigned number,
                        const Tensor &sum);

llvm::Expected<Tensor> makeZeros(ArrayRef<int64_t> shape);

} // namespace litefit

#endif // LITEFIT_ACCURACY_RECONSTRUCT_GRADIENTS_H

//===- TensorPairs.h - Finds the same tensors in two models ---------------===//

#ifndef LITEFIT_COMPARE_TENSORPAIRS_H
#define LITEFIT_COMPARE_TENSORPAIRS_H

#include "Dialect/TFLDialect.h"

namespace litefit {

/// A computed tensor of real numbers. If the candidate quantizes it for all its
/// readers, `candidate` is the quantized one.
struct TensorPair {
  Value reference, candidate;
};

/// Pairs tensors by name or, if the models have the same ops under other names,
/// by position. The pairs are in the candidate's order.
std::vector<TensorPair> pairTensors(ModuleOp reference, ModuleOp candidate);

/// The value that `value` is a conversion of, or else itself.
Value skipConversions(Value value);

} // namespace litefit

#endif // LITEFIT_COMPARE_TENSORPAIRS_H

//===- Elementwise.h - Vector loops of float arithmetic -------------------===//

#ifndef LITEFIT_INTERPRETER_NUMERICS_ELEMENTWISE_H
#define LITEFIT_INTERPRETER_NUMERICS_ELEMENTWISE_H

#include "llvm/ADT/ArrayRef.h"

#include <limits>

namespace litefit {

struct Interval {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool operator==(const Interval &) const = default;
};

/// In each of these `out` may be an input.
void clampFloats(llvm::ArrayRef<float> values, Interval bounds, float *out);

enum class UnaryFunction {
  Exp,
  Gelu,
  HardSwish,
  Logistic,
  Rsqrt,
  Sqrt,
  Square,
  Tanh
};

void mapFloats(UnaryFunction function, llvm::ArrayRef<float> values,
               float *out);

enum class BinaryFunction {
  Add,
  Div,
  Maximum,
  Minimum,
  Mul,
  Prelu,
  SquaredDifference,
  Sub
};

/// Where an operand of `combineFloats` has the element of each row and column.
struct StridedFloats {
  const float *data;
  int64_t rowStride = 0;
  /// Whether each row is one element, repeated.
  bool repeats = false;
};

/// out[row, column] = clamp(function(lhs[row, column], rhs[row, column])).
void combineFloats(BinaryFunction function, StridedFloats lhs,
                   StridedFloats rhs, int64_t rows, int64_t columns,
                   Interval bounds, float *out);

/// The softmax of `beta * values`, or its logarithm, along rows of `columns`.
void softmaxRows(llvm::ArrayRef<float> values, int64_t columns, float beta,
                 bool logarithm, float *out);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_NUMERICS_ELEMENTWISE_H

//===- Matmul.h - Matrix products on the calling thread -------------------===//

#ifndef LITEFIT_INTERPRETER_NUMERICS_MATMUL_H
#define LITEFIT_INTERPRETER_NUMERICS_MATMUL_H

#include <cstdint>

namespace litefit {

/// C[m, n] = A[m, k] B[k, n], all dense and row-major. Any size may be 0.
struct Matmul {
  int64_t m, n, k;
  /// A is stored as [k, m].
  bool transposeA = false;
  /// B is stored as [n, k], as the weights of FULLY_CONNECTED are.
  bool transposeB = false;
  /// Adds to C rather than overwriting it.
  bool accumulate = false;
};

void multiply(const Matmul &product, const float *a, const float *b, float *c);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_NUMERICS_MATMUL_H

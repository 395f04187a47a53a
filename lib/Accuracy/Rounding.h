//===- Rounding.h - Rounds weights so that their errors cancel ------------===//

#ifndef LITEFIT_ACCURACY_ROUNDING_H
#define LITEFIT_ACCURACY_ROUNDING_H

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace litefit {

/// Unlike a call to rint, this is vectorized on any x86. For small numbers.
inline float roundToInteger(float value) {
  constexpr float shifter = 0x1.8p23f;
  return (value + shifter) - shifter;
}

/// The second moments of a layer's inputs, factored to solve with.
class HessianFactor {
public:
  /// `moments` is symmetric, of `size` squared elements. `damping` times the
  /// mean of its diagonal is added to the diagonal.
  HessianFactor(llvm::ArrayRef<float> moments, int64_t size, float damping);

  /// Multiplies each of `rows` by the inverse of the moments.
  void solve(llvm::MutableArrayRef<float> rows) const;

  /// Replaces each weight by a multiple of its step, up to `limit` steps from
  /// zero. Inputs with the most energy go first, and each error is made up for
  /// by the weights that are still to come (GPTQ).
  void round(llvm::MutableArrayRef<float> weights, llvm::ArrayRef<float> steps,
             int limit) const;

private:
  int64_t size;
  /// The inputs by rising energy.
  std::vector<int64_t> order;
  /// The lower Cholesky factor in that order, by column.
  std::vector<float> factor;
};

/// Each weight to its nearest multiple of `step`, up to `limit` steps from
/// zero.
void roundToSteps(llvm::MutableArrayRef<float> weights, float step, int limit);

/// The step from `smallest` to `largest` with the least squared error, where
/// that of weight `i` counts `importance[i % importance.size()]` times.
float searchStep(llvm::ArrayRef<float> weights,
                 llvm::ArrayRef<float> importance, int limit, float smallest,
                 float largest);

} // namespace litefit

#endif // LITEFIT_ACCURACY_ROUNDING_H

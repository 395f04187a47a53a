//===- Noise.h - What rounding each tensor costs at the outputs -----------===//

#ifndef LITEFIT_BUDGET_NOISE_H
#define LITEFIT_BUDGET_NOISE_H

#include "Budget/Annealing.h"
#include "Dialect/TFLDialect.h"

namespace litefit {
class Evaluator;
} // namespace litefit

namespace litefit::budget {

/// The loss from an op's weights in int8.
struct WeightNoise {
  double perChannel = 0, perTensor = 0;
};

struct NoiseProfile {
  /// `module` is float, with numbered sites, ranges and int8 precisions.
  static FailureOr<NoiseProfile> measure(ModuleOp module, unsigned sites,
                                         Evaluator &evaluator);

  std::vector<NoiseSource> activations;
  /// By site; none if it is not known.
  std::vector<std::optional<WeightNoise>> weights;
  /// By site: how often it runs for one sample.
  std::vector<double> runs;
};

} // namespace litefit::budget

#endif // LITEFIT_BUDGET_NOISE_H

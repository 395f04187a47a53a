//===- LayerFit.h - The integer weights and the bias of one layer ---------===//

#ifndef LITEFIT_ACCURACY_LAYERFIT_H
#define LITEFIT_ACCURACY_LAYERFIT_H

#include "Accuracy/LayerPatches.h"
#include "Interpreter/Numerics/Elementwise.h"
#include "Quantize/Weights.h"

namespace litefit {

struct LayerFit {
  /// Half the step still leaves room for the bias in 32 bits.
  static constexpr float finestStepShare = 0.5;

  /// Laid out as the layer's matrix; each is a multiple of its step in `grid`.
  std::vector<float> matrix;
  WeightGrid grid;
  std::vector<float> bias;

  float getStep(size_t element) const {
    return grid.scales[element / (matrix.size() / grid.scales.size())];
  }

  /// With few bits, finer steps that clip the largest weights are better.
  /// `energies` has the mean square of each column, group after group.
  void refineSteps(const Layer &layer, ArrayRef<float> energies);
  void roundToNearest();
  /// Neighbouring pixels are alike, so the errors of one input channel's taps
  /// can be made to cancel without a look at the data.
  void roundAcrossTaps(const Layer &layer);
};

struct FitOptions {
  bool compensates, correctsBias;
  /// What is clamped to after the bias and the addend.
  Interval bounds;
};

/// Chooses weights on `grid` and a bias that bring the layer's actual results
/// closest to the expected. Changes the patches in `patches`. None if those
/// are too few or not finite.
std::optional<LayerFit> fitLayer(const Layer &layer, WeightGrid grid,
                                 const LayerPatches &patches,
                                 const FitOptions &options);

} // namespace litefit

#endif // LITEFIT_ACCURACY_LAYERFIT_H

//===- Reconstruct.h - Learns the weights a block of layers at a time -----===//

#ifndef LITEFIT_ACCURACY_RECONSTRUCT_RECONSTRUCT_H
#define LITEFIT_ACCURACY_RECONSTRUCT_RECONSTRUCT_H

#include "Accuracy/LayerFit.h"
#include "Evaluate/Samples.h"

namespace litefit {
class Progress;

/// A layer whose float weights are to be rounded.
struct LayerToLearn {
  Layer layer;
  WeightGrid grid;
  /// Of each column's input, group after group. With no means the bias stays.
  std::vector<float> means, energies;
  std::function<void(const LayerFit &)> install;
};

/// Learns the rounding, the steps and the biases of `layers`, which are in the
/// order of one function, so that each block of them gives the float model's
/// results. `originals` maps that function to its float twin. A layer that
/// can't be learned is not installed. `work` is the multiply-adds to
/// spend on each.
void reconstructBlocks(ArrayRef<LayerToLearn> layers,
                       const IRMapping &originals, const Samples &samples,
                       unsigned signature, size_t withVariations, double work,
                       Progress &progress);

} // namespace litefit

#endif // LITEFIT_ACCURACY_RECONSTRUCT_RECONSTRUCT_H

//===- LearnedWeights.h - Weights that descend onto a grid ----------------===//

#ifndef LITEFIT_ACCURACY_RECONSTRUCT_LEARNEDWEIGHTS_H
#define LITEFIT_ACCURACY_RECONSTRUCT_LEARNEDWEIGHTS_H

#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace litefit {

/// A layer's weights, steps and bias as the variables of gradient descent. The
/// weights move freely at first. A growing pull then draws each to a multiple
/// of its step, while those that have not arrived make up for the others.
class LearnedWeights {
public:
  struct Start {
    /// A row for each element of `bias`.
    std::vector<float> matrix, bias;
    /// Each step serves an equal run of the matrix.
    std::vector<float> steps, leastSteps;
    int limit;
    /// The mean input of each column, for each group of rows. If empty, the
    /// bias stays as it is.
    std::vector<float> means;
  };
  explicit LearnedWeights(Start start);

  /// One step of Adam. `resultSize` is the usual magnitude of the layer's
  /// results. `progress` goes from 0 to 1 while the weights are drawn to the
  /// grid; they are on it from `roundedAt` on. At 0 they are free.
  void descend(llvm::MutableArrayRef<float> matrixGradient,
               llvm::ArrayRef<float> biasGradient, float resultSize,
               float progress);
  static constexpr float roundedAt = 0.9f;

  llvm::ArrayRef<float> getMatrix() const { return now.matrix; }
  llvm::ArrayRef<float> getBias() const { return now.bias; }
  llvm::ArrayRef<float> getSteps() const { return now.steps; }
  /// The weights in steps.
  llvm::ArrayRef<float> getLevels() const { return levels; }

private:
  class Adam {
  public:
    explicit Adam(size_t size) : means(size), squares(size) {}
    /// Replaces each gradient by a direction, whose size is about 1 if the
    /// gradient is steady and less if it is noise.
    void normalize(llvm::MutableArrayRef<float> gradients);

  private:
    std::vector<float> means, squares;
    int count = 0;
  };

  const float *getMeans(size_t row) const;
  void addMeanResults(std::vector<float> &results, float sign) const;

  Start now;
  size_t columns, run;
  std::vector<float> levels;
  /// The mean result of each row. It is learned in place of the bias, so that
  /// no weight has to undo another's shift of the mean.
  std::vector<float> centres;
  Adam forLevels, forSteps, forCentres;
};

} // namespace litefit

#endif // LITEFIT_ACCURACY_RECONSTRUCT_LEARNEDWEIGHTS_H

//===- LearnedWeights.cpp - Weights that descend onto a grid --------------===//

#include "Accuracy/Reconstruct/LearnedWeights.h"

#include "Accuracy/Rounding.h"
#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace litefit;

/// How far one step of descent may go: in steps of a 4-bit and of an 8-bit
/// weight, as a share of the step, and as a share of the layer's results.
static constexpr float coarseRate = 0.03, fineRate = 0.12, stepRate = 1e-3,
                       centreRate = 2e-3;
/// The pull towards the grid, as a multiple of that rate. Past 1, no gradient
/// can hold a weight back.
static constexpr float firstPull = 0.05, lastPull = 2;

void LearnedWeights::Adam::normalize(llvm::MutableArrayRef<float> gradients) {
  constexpr float meanShare = 0.1f, squareShare = 0.01f;
  // Keeps the sums of a dead channel away from denormals.
  constexpr float tiny = 1e-15f;
  ++count;
  float unbias = std::sqrt(1 - std::pow(1 - squareShare, count)) /
                 (1 - std::pow(1 - meanShare, count));
  float *mean = means.data(), *square = squares.data();
  for (size_t i = 0; i < gradients.size(); ++i) {
    float gradient = gradients.data()[i] + tiny;
    mean[i] += meanShare * (gradient - mean[i]);
    square[i] += squareShare * (gradient * gradient - square[i]);
    gradients.data()[i] =
        unbias * mean[i] / (std::sqrt(square[i]) + 1000 * tiny);
  }
}

static float dot(const float *a, const float *b, size_t count) {
  float sum = 0;
#pragma clang loop vectorize(enable)
  for (size_t i = 0; i < count; ++i)
    sum += a[i] * b[i];
  return sum;
}

LearnedWeights::LearnedWeights(Start start)
    : now(std::move(start)), columns(now.matrix.size() / now.bias.size()),
      run(now.matrix.size() / now.steps.size()), levels(now.matrix),
      centres(now.bias), forLevels(levels.size()), forSteps(now.steps.size()),
      forCentres(centres.size()) {
  for (auto [index, level] : llvm::enumerate(levels))
    level /= now.steps[index / run];
  addMeanResults(centres, 1);
}

const float *LearnedWeights::getMeans(size_t row) const {
  size_t groups = now.means.size() / columns;
  return &now.means[row * groups / now.bias.size() * columns];
}

void LearnedWeights::addMeanResults(std::vector<float> &results,
                                    float sign) const {
  if (!now.means.empty())
    for (auto [row, result] : llvm::enumerate(results))
      result += sign * dot(&now.matrix[row * columns], getMeans(row), columns);
}

/// Moves each level against its direction, and then towards the nearest
/// integer: the more the nearer it is, so that one midway can still go either
/// way.
static void moveLevels(llvm::MutableArrayRef<float> levels,
                       const float *directions, float rate, float pull,
                       float limit) {
  for (size_t i = 0; i < levels.size(); ++i) {
    float level = levels.data()[i] - rate * directions[i];
    level = std::min(std::max(level, -limit), limit);
    float nearest = roundToInteger(level);
    float distance = std::abs(level - nearest);
    distance = std::max(distance - pull * (1 - 2 * distance), 0.0f);
    levels.data()[i] = nearest + std::copysign(distance, level - nearest);
  }
}

void LearnedWeights::descend(llvm::MutableArrayRef<float> matrixGradient,
                             llvm::ArrayRef<float> biasGradient,
                             float resultSize, float progress) {
  // What is still learned once the weights are rounded has to come to rest.
  float calm = std::min((1 - progress) / (1 - roundedAt), 1.0f);
  if (!now.means.empty()) {
    for (auto [row, gradient] : llvm::enumerate(biasGradient)) {
      const float *means = getMeans(row);
      float *own = &matrixGradient[row * columns], shift = gradient;
      for (size_t column = 0; column < columns; ++column)
        own[column] -= shift * means[column];
    }
    std::vector<float> directions = biasGradient;
    forCentres.normalize(directions);
    for (auto [centre, direction] : llvm::zip_equal(centres, directions))
      centre -= calm * centreRate * resultSize * direction;
  }

  std::vector<float> directions(now.steps.size());
  for (auto [index, direction] : llvm::enumerate(directions))
    direction =
        dot(&matrixGradient[index * run], &now.matrix[index * run], run);
  forSteps.normalize(directions);
  for (auto [step, least, direction] :
       llvm::zip_equal(now.steps, now.leastSteps, directions))
    step = std::max(step * (1 - calm * stepRate * direction), least);

  if (progress < roundedAt) {
    forLevels.normalize(matrixGradient);
    float rate = now.limit > 7 ? fineRate : coarseRate;
    float pull =
        firstPull * std::pow(lastPull / firstPull, progress / roundedAt);
    moveLevels(levels, matrixGradient.data(), rate,
               progress > 0 ? rate * pull : 0, now.limit);
  } else {
    llvm::transform(levels, levels.begin(), roundToInteger);
  }

  for (auto [index, step] : llvm::enumerate(now.steps))
    llvm::transform(llvm::ArrayRef(levels).slice(index * run, run),
                    &now.matrix[index * run],
                    [step = step](float level) { return level * step; });
  now.bias = centres;
  addMeanResults(now.bias, -1);
}

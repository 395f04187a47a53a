//===- Rounding.cpp - Rounds weights so that their errors cancel ----------===//

#include "Accuracy/Rounding.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <Eigen/Cholesky>

#include <numeric>

using namespace litefit;
using llvm::ArrayRef;
using llvm::MutableArrayRef;
using Matrix = Eigen::MatrixXf;
using Vector = Eigen::VectorXf;

static float roundToStep(float weight, float step, int limit) {
  float steps = std::max<float>(-limit, std::min<float>(limit, weight / step));
  return roundToInteger(steps) * step;
}

HessianFactor::HessianFactor(ArrayRef<float> moments, int64_t size,
                             float damping)
    : size(size), order(size), factor(size * size) {
  auto getEnergy = [&](int64_t input) { return moments[input * (size + 1)]; };
  std::iota(order.begin(), order.end(), 0);
  double mean = 0;
  for (int64_t input : order)
    mean += getEnergy(input) / size;

  Eigen::Map<Matrix> lower(factor.data(), size, size);
  if (std::isnormal(float(mean * damping))) {
    llvm::sort(order, [&](int64_t a, int64_t b) {
      return std::pair(getEnergy(a), a) < std::pair(getEnergy(b), b);
    });
    for (int64_t column : llvm::seq(size))
      for (int64_t row : llvm::seq(column, size))
        lower(row, column) = moments[order[column] * size + order[row]];
    lower.diagonal().array() += float(mean * damping);
    if (Eigen::LLT<Eigen::Ref<Matrix>>(lower).info() == Eigen::Success &&
        lower.allFinite())
      return;
  }
  // Inputs that never vary say nothing, which leaves rounding to nearest.
  lower.setIdentity();
}

void HessianFactor::solve(MutableArrayRef<float> rows) const {
  Eigen::Map<const Matrix> lower(factor.data(), size, size);
  Vector x(size);
  for (; !rows.empty(); rows = rows.drop_front(size)) {
    for (int64_t i : llvm::seq(size))
      x[i] = rows[order[i]];
    for (int64_t i : llvm::seq(size)) {
      x[i] /= lower(i, i);
      x.tail(size - 1 - i) -= x[i] * lower.col(i).tail(size - 1 - i);
    }
    for (int64_t i : llvm::reverse(llvm::seq(size))) {
      x[i] -= x.tail(size - 1 - i).dot(lower.col(i).tail(size - 1 - i));
      x[i] /= lower(i, i);
      rows[order[i]] = x[i];
    }
  }
}

// With moments L L', the error e costs the sum over j of the squares of
// sum(e[k] L[k, j] for k >= j). Going down from the last j, each term has one
// weight left to choose, and no inverse is needed.
void HessianFactor::round(MutableArrayRef<float> weights, ArrayRef<float> steps,
                          int limit) const {
  Eigen::Map<const Matrix> lower(factor.data(), size, size);
  Vector errors(size);
  for (int64_t j : llvm::reverse(llvm::seq(size))) {
    float owed = errors.tail(size - 1 - j).dot(lower.col(j).tail(size - 1 - j));
    float &weight = weights[order[j]];
    float rounded =
        roundToStep(weight + owed / lower(j, j), steps[order[j]], limit);
    errors[j] = weight - rounded;
    weight = rounded;
  }
}

void litefit::roundToSteps(MutableArrayRef<float> weights, float step,
                           int limit) {
  for (float &weight : weights)
    weight = roundToStep(weight, step, limit);
}

float litefit::searchStep(ArrayRef<float> weights, ArrayRef<float> importance,
                          int limit, float smallest, float largest) {
  float best = largest, leastError = INFINITY;
  for (float step = largest; step >= smallest && std::isnormal(step);
       step *= 0.96f) {
    float error = 0;
    for (size_t first = 0; first < weights.size(); first += importance.size())
      for (auto [i, share] : llvm::enumerate(importance)) {
        float weight = weights[first + i];
        float change = roundToStep(weight, step, limit) - weight;
        error += share * change * change;
      }
    if (error < leastError) {
      leastError = error;
      best = step;
    }
  }
  return best;
}

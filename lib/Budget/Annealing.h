//===- Annealing.h - Chooses an option for each op, within limits ---------===//

#ifndef LITEFIT_BUDGET_ANNEALING_H
#define LITEFIT_BUDGET_ANNEALING_H

#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cmath>
#include <vector>

namespace litefit::budget {

/// Of activations.
enum Width : unsigned { Narrow, Wide, Float, WidthCount };

struct Cost {
  double time = 0;
  double bytes = 0;
  /// Noise over signal at the outputs. Small errors add up.
  double loss = 0;
  double int16Layers = 0;

  void add(const Cost &other, double times = 1) {
    time += times * other.time;
    bytes += times * other.bytes;
    loss += times * other.loss;
    int16Layers += times * other.int16Layers;
  }
};

/// One way to run an op.
struct Option {
  /// Options of different ops that were made alike have the same kind.
  unsigned kind;
  Width width;
  unsigned device;
  Cost cost;
  /// The bytes that are in use while it runs.
  double ram = 0;
};

/// A tensor, which costs where its ends differ. Consumers that want it in the
/// same width, or on the same device, share that cost.
struct Edge {
  unsigned producer;
  llvm::SmallVector<unsigned, 2> consumers;
  std::array<std::array<Cost, WidthCount>, WidthCount> conversion;
  /// By device: the time to enter or leave it.
  llvm::SmallVector<double, 2> crossing;
};

/// Values with one scale, which are rounded as coarsely as the narrowest op
/// that touches them.
struct NoiseSource {
  llvm::SmallVector<unsigned> sites;
  std::array<double, WidthCount> loss;
};

struct Problem {
  /// The options of each op, in the order the ops run.
  std::vector<llvm::SmallVector<Option>> sites;
  std::vector<Edge> edges;
  std::vector<NoiseSource> noises;
  Cost fixed;
};

/// For each site, the number of its option.
using Assignment = std::vector<unsigned>;

Cost evaluate(const Problem &problem, const Assignment &assignment);

/// Without the options that take more than `maxRam`, unless none takes less.
Problem limitRam(Problem problem, double maxRam);

struct Goal {
  /// What is minimized is the sum of the costs times these.
  Cost weights;
  double maxLoss = INFINITY;
  double maxBytes = INFINITY;
  double maxTime = INFINITY;

  double getObjective(const Cost &cost) const {
    return weights.time * cost.time + weights.bytes * cost.bytes +
           weights.loss * cost.loss + weights.int16Layers * cost.int16Layers;
  }
  bool isMet(const Cost &cost) const {
    return cost.loss <= maxLoss && cost.bytes <= maxBytes &&
           cost.time <= maxTime;
  }
};

/// The best assignment found that meets the goal or, if none does, the nearest,
/// with size and time before loss. The same problem always gives the same
/// answer.
Assignment anneal(const Problem &problem, const Goal &goal,
                  unsigned movesPerSite = 3000);

} // namespace litefit::budget

#endif // LITEFIT_BUDGET_ANNEALING_H

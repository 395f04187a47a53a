//===- Picker.h - The cheapest choice of alternatives ---------------------===//

#ifndef LITEFIT_PLACE_SEARCH_PICKER_H
#define LITEFIT_PLACE_SEARCH_PICKER_H

#include "Place/Search/Problem.h"

namespace litefit::place {

/// The size up to which the search is exact. Past it, the dearest partial
/// plans are dropped.
struct SearchLimits {
  /// Partial plans that may still win, at any one node.
  size_t plans = 4096;
  /// The same, summed over the nodes.
  size_t totalPlans = size_t(1) << 19;
  /// Live tensors on which those plans disagree.
  size_t openTensors = 32;
};

struct Solution {
  /// The index of each node's alternative.
  std::vector<unsigned> choices;
  /// `kImpossible` if no choice was found that obeys the partition rules.
  double cost = kImpossible;
  bool isExact = true;
};

/// Finds the least costly choices. Even when it is not exact, the result costs
/// no more than running on the host whatever the host can run.
Solution pick(const Problem &problem, const SearchLimits &limits = {});

/// The same, and no device is given a partition that is too small for it.
///
/// If `isOneFile`, nothing but the devices' own partitioners will carry out the
/// plan. They take all that they can and then keep their largest partitions,
/// so the plan does as well.
Solution pickForPartitioners(const Problem &problem, bool isOneFile);

} // namespace litefit::place

#endif // LITEFIT_PLACE_SEARCH_PICKER_H

//===- Budget.h - The cheapest model that meets a budget ------------------===//

#ifndef LITEFIT_BUDGET_BUDGET_H
#define LITEFIT_BUDGET_BUDGET_H

#include "Budget/Choices.h"
#include "Budget/ModelBuilder.h"

namespace litefit {

struct Budget {
  /// That a search among precisions needs.
  static constexpr size_t fewestSamples = 8;

  std::optional<double> minSqnr;
  /// Points of top-1, or without labels of agreement with the float model.
  std::optional<double> maxDrop;
  std::optional<uint64_t> maxBytes;
  /// Of the arena where the target has one, else of activations at their peak.
  std::optional<uint64_t> maxRam;
  /// Of one run, as the targets' costs predict it.
  std::optional<double> maxMicroseconds;

  bool limitsAccuracy() const { return minSqnr || maxDrop; }
  bool limitsResources() const { return maxBytes || maxRam || maxMicroseconds; }
  bool isSet() const { return limitsAccuracy() || limitsResources(); }
  /// Counting wrong answers takes more samples than measuring noise does.
  size_t getSamplesPerTest() const { return maxDrop ? 2 : 4; }
};

struct TradeOff {
  double sqnr, bytes, microseconds;
  bool isChosen = false;
};

struct BudgetResult {
  BuiltModel model;
  /// Measured on the Test split, which nothing was fitted to.
  size_t heldOutSamples = 0;
  double sqnr = 0;
  std::optional<double> drop;
  bool dropIsOfTop1 = false;
  /// If the samples are too few to show a drop within the budget, the least
  /// that they could show.
  std::optional<double> unconfirmedDrop;
  /// Predicted, by rising SQNR, but for the chosen point.
  std::vector<TradeOff> curve;
};

/// Chooses the precision and the granularity of each op of a calibrated module
/// that has none yet, by their costs on the devices that can run it.
class Planner {
public:
  /// Measures what each choice costs. `inStages` is whether the model will be
  /// split, so that an op can go to any device.
  static FailureOr<Planner> create(ModuleOp module, Evaluator &evaluator,
                                   const Budget &budget,
                                   const Platform &platform,
                                   const QuantizeOptions &options,
                                   bool inStages);

  /// With a limit on accuracy it minimizes the time, and otherwise the error.
  /// `budget` limits the same things as the one that it was created with. If it
  /// can't be met, the error states the best reached. `refine` may be null.
  FailureOr<BudgetResult> meet(const Budget &budget, ModelBuilder build,
                               ModelRefiner refine) const;
  /// What `meet` gives without `refine`, if it finds that soon.
  FailureOr<std::optional<BudgetResult>> tryToMeet(const Budget &budget,
                                                   ModelBuilder build) const;

private:
  class Search;

  OwningOpRef<ModuleOp> module;
  Evaluator *evaluator;
  budget::Choices choices;
  /// The live activations that fit in a byte of `maxRam`.
  double ramGain;
  bool hasFloatIo;
};

} // namespace litefit

#endif // LITEFIT_BUDGET_BUDGET_H

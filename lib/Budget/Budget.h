//===- Budget.h - The cheapest model that meets a budget ------------------===//

#ifndef LITEFIT_BUDGET_BUDGET_H
#define LITEFIT_BUDGET_BUDGET_H

#include "Dialect/TFLDialect.h"
#include "Quantize/Options.h"

namespace litefit {
class Platform;
class Samples;

struct Budget {
  std::optional<double> minSqnr;
  /// Points of top-1, or without labels of agreement with the float model.
  std::optional<double> maxDrop;
  std::optional<uint64_t> maxBytes;
  /// Of activations at their peak.
  std::optional<uint64_t> maxRam;

  bool limitsAccuracy() const { return minSqnr || maxDrop; }
  bool isSet() const { return limitsAccuracy() || maxBytes || maxRam; }
};

/// A finished model, and what it takes.
struct BuiltModel {
  OwningOpRef<ModuleOp> module;
  uint64_t bytes = 0, peakRam = 0;
  /// What building it had to say, which matters only if it is chosen.
  std::vector<Diagnostic> diagnostics;
};

/// Takes a calibrated module with its precisions through the rest of the
/// pipeline. With no samples it is a quick draft, good for its sizes.
using ModelBuilder =
    function_ref<FailureOr<BuiltModel>(OwningOpRef<ModuleOp>, const Samples *)>;

struct TradeOff {
  double sqnr, bytes, microseconds;
  bool isChosen = false;
};

struct BudgetResult {
  BuiltModel model;
  /// Measured on samples that neither the search nor the fitting saw.
  size_t heldOutSamples = 0;
  double sqnr = 0;
  std::optional<double> drop;
  bool dropIsOfTop1 = false;
  /// Predicted, by rising SQNR, but for the chosen point's SQNR and bytes.
  std::vector<TradeOff> curve;
};

/// Chooses a precision for each op of the calibrated `module` that has none.
/// With a limit on accuracy it minimizes the time on `platform`, and otherwise
/// the error. If the budget can't be met, the error states the best reached.
FailureOr<BudgetResult> meetBudget(ModuleOp module, const Samples &samples,
                                   const Budget &budget,
                                   const Platform &platform,
                                   const QuantizeOptions &options,
                                   ModelBuilder build);

} // namespace litefit

#endif // LITEFIT_BUDGET_BUDGET_H

//===- ModelBuilder.h - How a search gets its candidates finished ---------===//

#ifndef LITEFIT_BUDGET_MODELBUILDER_H
#define LITEFIT_BUDGET_MODELBUILDER_H

#include "Dialect/TFLDialect.h"

namespace litefit {
class Evaluator;

/// A finished model, and what it takes.
struct BuiltModel {
  OwningOpRef<ModuleOp> module;
  /// The float model with its final ranges; null if nothing is quantized.
  OwningOpRef<ModuleOp> prepared;
  /// Only a budget needs these.
  uint64_t bytes = 0, peakRam = 0;
  std::optional<uint64_t> arena;
  double microseconds = 0;
  /// What building it had to say, which matters only if it is chosen.
  std::vector<Diagnostic> diagnostics;

  /// What a budget's `maxRam` limits.
  uint64_t getRam() const { return arena.value_or(peakRam); }
  void emitDiagnostics();
};

/// Takes a calibrated module with its precisions through the rest of the
/// pipeline. With no evaluator it is a quick draft, good for its sizes.
using ModelBuilder =
    function_ref<FailureOr<BuiltModel>(OwningOpRef<ModuleOp>, Evaluator *)>;

/// Makes a finished model again from its `prepared` form, with more effort.
using ModelRefiner = function_ref<FailureOr<BuiltModel>(const BuiltModel &)>;

/// Calls `build`, and holds its warnings and notes back in the result.
FailureOr<BuiltModel> buildCandidate(ModelBuilder build,
                                     OwningOpRef<ModuleOp> module,
                                     Evaluator *evaluator);

} // namespace litefit

#endif // LITEFIT_BUDGET_MODELBUILDER_H

//===- Application.h - Applies a recipe in the course of a compile --------===//

#ifndef LITEFIT_RECIPE_APPLICATION_H
#define LITEFIT_RECIPE_APPLICATION_H

#include "Recipe/Recipe.h"

#include <map>

namespace litefit {

/// Users know ops from their own model and from litefit's reports, and fusion
/// renames them in between. So rules are matched against both. Call the three
/// steps in order.
class RecipeApplication {
public:
  /// Reads the recipe. Its scheme replaces the default one in `options`.
  static llvm::Expected<RecipeApplication>
  open(StringRef path, QuantizeOptions &options, bool hasTargets);

  /// Before simplification: notes on each op the rules that it matches.
  LogicalResult markOps(ModuleOp module);
  /// After it: sets `tfl.precision` and `tac.device`, fits `options` to them,
  /// and warns of each rule that has matched nothing.
  LogicalResult apply(ModuleOp module, QuantizeOptions &options);

private:
  RecipeApplication(Recipe recipe, QuantizeOptions options);

  using Indices = SmallVector<int32_t>;
  /// What the rules say of one op; null and empty where they are silent.
  struct Decision {
    tfl::PrecisionAttr precision;
    StringRef device;
  };

  FailureOr<bool> matches(const Rule &rule, StringRef opName, ValueRange values,
                          Location loc) const;
  LogicalResult addMatches(Operation *op, ArrayRef<int32_t> candidates,
                           Indices &found);
  FailureOr<Indices> findRules(Operation *op, OpIdentities &identities);
  Decision decide(Operation *op, ArrayRef<int32_t> rules);
  LogicalResult forEachDecision(ModuleOp module,
                                function_ref<void(Operation *, Decision)> use);
  FailureOr<IoType> findIoType(StringRef side, ValueRange values, Location loc);
  /// Sets the scheme to one that needs what the rules need, and the type of
  /// inputs and outputs.
  LogicalResult adjustOptions(ModuleOp module, QuantizeOptions &options);
  LogicalResult annotateOps(ModuleOp module);

  Recipe recipe;
  /// For the ops that no rule decides.
  QuantizeOptions defaults;
  bool hasChangedScheme = false;
  /// The rules without a `tensor`, and those of them that have a pattern.
  Indices general, named;
  /// A saved recipe has a rule for each op, so these are looked up.
  std::map<std::pair<StringRef, unsigned>, Indices> byTensor;
  std::vector<bool> hasMatched;
};

} // namespace litefit

#endif // LITEFIT_RECIPE_APPLICATION_H

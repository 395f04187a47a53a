//===- Rewrites.h - The patterns of --tfl-optimize ------------------------===//

#ifndef LITEFIT_SIMPLIFY_REWRITES_H
#define LITEFIT_SIMPLIFY_REWRITES_H

#include "Simplify/Editing.h"
#include "Simplify/ModelFacts.h"

namespace litefit {

/// Collects patterns that are plain functions. One that takes an `Operation *`
/// is tried on every op. None is given an op that is not `isRewritable`.
class Rewrites {
public:
  Rewrites(RewritePatternSet &patterns, ModelFacts &facts)
      : patterns(patterns), facts(facts) {}

  template <typename Op>
  void add(LogicalResult (*rewrite)(Op, PatternRewriter &)) {
    addFunction(getName<Op>(), [=](Operation *op, PatternRewriter &rewriter) {
      return rewrite(Op(op), rewriter);
    });
  }

  template <typename Op, typename Rewriter>
  void add(LogicalResult (*rewrite)(Op, Rewriter &, ModelFacts &)) {
    addFunction(getName<Op>(), [rewrite, &facts = facts](
                                   Operation *op, PatternRewriter &rewriter) {
      return rewrite(Op(op), rewriter, facts);
    });
  }

  using Function = std::function<LogicalResult(Operation *, PatternRewriter &)>;

private:
  template <typename Op>
  static StringRef getName() {
    if constexpr (std::is_pointer_v<Op>)
      return {};
    else
      return Op::getOperationName();
  }
  void addFunction(StringRef opName, Function function);

  RewritePatternSet &patterns;
  ModelFacts &facts;
};

/// These hold whatever the real shapes are.
void addActivationRewrites(Rewrites &rewrites);
void addCustomOpRewrites(Rewrites &rewrites);
void addIntegerFormRewrites(Rewrites &rewrites);
void addSoftplusRewrites(Rewrites &rewrites);

/// Replaces each custom op that has an equal builtin one, and nothing else.
void replaceKnownCustomOps(ModuleOp module);

/// These rely on the declared shapes.
void addLayerRewrites(Rewrites &rewrites);
void addMaskRewrites(Rewrites &rewrites);
void addPaddingRewrites(Rewrites &rewrites);
void addShapeRewrites(Rewrites &rewrites);
void addTransposeRewrites(Rewrites &rewrites);
void addVolumeRewrites(Rewrites &rewrites);

/// Gives `producer` its own activation followed by that of `consumer`, if one
/// fused activation is equal to both. Otherwise it changes nothing.
LogicalResult appendActivation(Operation *producer, Operation *consumer,
                               PatternRewriter &rewriter);

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_REWRITES_H

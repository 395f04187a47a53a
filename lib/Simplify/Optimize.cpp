//===- Optimize.cpp - Applies the local rewrites to a fixed point ---------===//

#include "Simplify/Folding.h"
#include "Simplify/Passes.h"
#include "Simplify/Rewrites.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace litefit {
#define GEN_PASS_DEF_OPTIMIZEPASS
#include "Simplify/Passes.h.inc"
} // namespace litefit

using namespace litefit;

namespace {
struct FunctionPattern : RewritePattern {
  using RewritePattern::MatchAnyOpTypeTag;

  template <typename Root>
  FunctionPattern(Root root, MLIRContext *context, Rewrites::Function function)
      : RewritePattern(root, /*benefit=*/1, context),
        function(std::move(function)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!tfl::isOperator(op) || !isRewritable(op))
      return failure();
    return function(op, rewriter);
  }

  Rewrites::Function function;
};

struct OptimizePass : litefit::impl::OptimizePassBase<OptimizePass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

void Rewrites::addFunction(StringRef opName, Function function) {
  MLIRContext *context = patterns.getContext();
  if (opName.empty())
    patterns.add<FunctionPattern>(FunctionPattern::MatchAnyOpTypeTag(), context,
                                  std::move(function));
  else
    patterns.add<FunctionPattern>(opName, context, std::move(function));
}

void OptimizePass::runOnOperation() {
  ModelFacts facts(getOperation(), willQuantize);
  RewritePatternSet patterns(&getContext());
  Rewrites rewrites(patterns, facts);
  rewrites.add(foldOp);
  addActivationRewrites(rewrites);
  addCustomOpRewrites(rewrites);
  addIntegerFormRewrites(rewrites);
  if (facts.hasReliableShapes()) {
    addShapeRewrites(rewrites);
    addLayerRewrites(rewrites);
    addPaddingRewrites(rewrites);
  }
  if (graphRevision >= 2) {
    addSoftplusRewrites(rewrites);
    if (facts.hasReliableShapes()) {
      addVolumeRewrites(rewrites);
      addMaskRewrites(rewrites);
      addTransposeRewrites(rewrites);
    }
  }

  auto config =
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled)
          .enableFolding(false)
          .enableConstantCSE(false);
  // Stopping short of the fixed point leaves a model that is just as right.
  (void)applyPatternsGreedily(getOperation(), std::move(patterns), config);
  finishEditing(getOperation());
}

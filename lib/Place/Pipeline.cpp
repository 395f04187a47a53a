//===- Pipeline.cpp - The placement passes in order -----------------------===//

#include "Place/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace litefit;

void litefit::buildPlacePipeline(OpPassManager &pm,
                                 const PlaceOptions &options) {
  if (options.targets.empty())
    return;
  auto targets = llvm::to_vector_of<std::string>(options.targets);
  pm.addPass(createInlineCompositesPass({targets}));
  pm.addPass(createReduceRankPass({targets}));
  pm.addPass(createTargetAnnotationPass(
      {targets, llvm::to_vector_of<std::string>(options.pins)}));
  pm.addPass(createRaiseTargetSubgraphsPass());
  pm.addPass(createGetAlternativeSubgraphPass({targets}));
  pm.addPass(createComputeCostPass());
  pm.addPass(createPickSubgraphsPass({.oneFile = !options.willSplit,
                                      .integerOnly = options.integerOnly,
                                      .keepTypes = options.keepsTypes}));
  pm.addPass(createInlineSubgraphsPass());
  pm.addPass(createAvoidFaultsPass());
  pm.addPass(createOrderOpsPass());
  pm.addPass(createVerifyPlacementPass({.oneFile = !options.willSplit}));
}

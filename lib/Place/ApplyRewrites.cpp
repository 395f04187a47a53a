//===- ApplyRewrites.cpp - Rewrites of whole subgraphs --------------------===//

#include "Place/Annotations.h"
#include "Place/Passes.h"
#include "Place/Rewrites/Legalize.h"
#include "Targets/Partition.h"
#include "llvm/ADT/StringExtras.h"

namespace litefit {
#define GEN_PASS_DEF_APPLYREWRITESPASS
#define GEN_PASS_DEF_AVOIDFAULTSPASS
#define GEN_PASS_DEF_REDUCERANKPASS
#define GEN_PASS_DEF_SPEEDUPOPSPASS
#include "Place/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::place;

namespace {

struct ApplyRewritesPass
    : litefit::impl::ApplyRewritesPassBase<ApplyRewritesPass> {
  using Base::Base;
  void runOnOperation() override;
};

struct AvoidFaultsPass : litefit::impl::AvoidFaultsPassBase<AvoidFaultsPass> {
  using Base::Base;
  void runOnOperation() override;
};

struct SpeedUpOpsPass : litefit::impl::SpeedUpOpsPassBase<SpeedUpOpsPass> {
  using Base::Base;
  void runOnOperation() override;
};

struct ReduceRankPass : litefit::impl::ReduceRankPassBase<ReduceRankPass> {
  using Base::Base;
  void runOnOperation() override;
};

} // namespace

void ApplyRewritesPass::runOnOperation() {
  for (StringRef name : rewrites) {
    std::optional<Rewrite> rewrite = symbolizeRewrite(name);
    if (!rewrite) {
      emitError(getOperation().getLoc())
          << "there is no rewrite '" << name << "'; there are "
          << llvm::join(getRewriteNames(), ", ");
      return signalPassFailure();
    }
    for (func::FuncOp subgraph : getSubgraphs(getOperation()))
      applyEverywhere(*rewrite, subgraph);
  }
}

void AvoidFaultsPass::runOnOperation() {
  FailureOr<Platform> platform = loadPlatform(getOperation(), deviceSpecs);
  if (failed(platform))
    return signalPassFailure();
  for (func::FuncOp subgraph : getSubgraphs(getOperation())) {
    // Readers come first, as mending them may leave a constant unused.
    for (const Target &device : platform->getAccelerators())
      for (Operation &op :
           llvm::make_early_inc_range(llvm::reverse(subgraph.front())))
        if (!op.use_empty() && device.findFault(&op) && device.claims(&op))
          avoidFault(device, &op);
    eraseDeadOps(subgraph.front());
  }
}

void ReduceRankPass::runOnOperation() {
  FailureOr<Platform> platform = loadPlatform(getOperation(), deviceSpecs);
  if (failed(platform))
    return signalPassFailure();
  if (llvm::none_of(platform->getDevices(), [](const Target &device) {
        return device.allows(Rewrite::ReduceRank);
      }))
    return;

  for (func::FuncOp subgraph : getSubgraphs(getOperation())) {
    OwningOpRef<func::FuncOp> reduced = subgraph.clone();
    if (!applyEverywhere(Rewrite::ReduceRank, *reduced))
      continue;
    // Packs and splits have only now become ops whose rank can be reduced.
    applyEverywhere(Rewrite::ReduceRank, *reduced);
    if (predictPartitions(*reduced, *platform).microseconds <
        predictPartitions(subgraph, *platform).microseconds)
      subgraph.getBody().takeBody(reduced->getBody());
  }
}

void SpeedUpOpsPass::runOnOperation() {
  // Not loadPlatform: no later pass should take these for the model's targets.
  llvm::Expected<Platform> platform = Platform::loadOrStock(deviceSpecs);
  if (!platform) {
    emitError(getOperation().getLoc(), toString(platform.takeError()));
    return signalPassFailure();
  }
  for (func::FuncOp subgraph : getSubgraphs(getOperation()))
    speedUpFor(platform->getDevices().front(), subgraph);
}

//===- Runs.cpp - How often each subgraph runs ----------------------------===//

#include "Place/Runs.h"

#include "Dialect/Ops/ControlOps.h"
#include "Dialect/Values.h"
#include "Place/Stages.h"
#include "Simplify/Loops.h"
#include "llvm/ADT/SetVector.h"

using namespace litefit;

/// A loop is counted by running its counter, and this many trips in all take a
/// fraction of a second.
static constexpr int64_t mostTrips = 100'000;

/// Appends `function` after all that it calls.
static void addInPostOrder(func::FuncOp function,
                           SymbolTableCollection &symbols,
                           llvm::SetVector<func::FuncOp> &order) {
  if (order.contains(function))
    return;
  for (Operation &op : function.getOps())
    for (func::FuncOp callee : place::getCallees(&op, symbols))
      addInPostOrder(callee, symbols, order);
  order.insert(function);
}

SubgraphRuns litefit::countRuns(ModuleOp module) {
  SubgraphRuns runs;
  SymbolTableCollection symbols;
  llvm::SetVector<func::FuncOp> order;
  for (func::FuncOp entry : tfl::getEntryPoints(module)) {
    runs.counts[entry] = 1;
    addInPostOrder(entry, symbols, order);
  }

  int64_t tripsLeft = mostTrips;
  for (func::FuncOp function : llvm::reverse(order)) {
    double own = runs.counts.lookup(function);
    for (Operation &op : function.getOps()) {
      SmallVector<func::FuncOp> callees = place::getCallees(&op, symbols);
      auto loop = dyn_cast<tfl::WhileOp>(op);
      if (!loop) {
        for (func::FuncOp callee : callees)
          runs.counts[callee] += isa<tfl::CallOnceOp>(op) ? 0 : own;
        continue;
      }
      auto lookup = [&](FlatSymbolRefAttr name) {
        return symbols.lookupSymbolIn<func::FuncOp>(module, name);
      };
      Loop parts = {loop.getInputs(), lookup(loop.getCondSubgraphAttr()),
                    lookup(loop.getBodySubgraphAttr())};
      std::optional<int64_t> trips = parts.countTrips(tripsLeft);
      bool isKnown = trips && *trips <= tripsLeft;
      tripsLeft -= std::min(trips.value_or(0), tripsLeft);
      runs.uncountedLoops += !isKnown;
      runs.counts[parts.body] += own * (isKnown ? *trips : 1);
      runs.counts[parts.condition] += own * ((isKnown ? *trips : 1) + 1);
    }
  }
  return runs;
}

double litefit::predictTime(ModuleOp module, const Platform &platform) {
  return PlacementReport(module, platform, countRuns(module)).getMicroseconds();
}

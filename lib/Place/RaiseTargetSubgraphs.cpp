//===- RaiseTargetSubgraphs.cpp - Outlines clusters into functions --------===//

#include "Dialect/Ops/CoreOps.h"
#include "Place/Annotations.h"
#include "Place/Passes.h"
#include "Place/Rewrites/Legalize.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

namespace litefit {
#define GEN_PASS_DEF_RAISETARGETSUBGRAPHSPASS
#include "Place/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::place;

namespace {

using Cluster = llvm::SmallSetVector<Operation *, 1>;

/// Hands out the names `func_N` that no symbol starts with.
class InterfaceNames {
public:
  explicit InterfaceNames(ModuleOp module) {
    for (auto function : module.getOps<func::FuncOp>()) {
      StringRef name = function.getName();
      taken.insert(name.take_front(name.find('_', strlen("func_"))));
    }
  }

  std::string take() {
    std::string name;
    do
      name = "func_" + std::to_string(next++);
    while (taken.contains(name));
    return name;
  }

private:
  llvm::StringSet<> taken;
  size_t next = 0;
};

struct RaiseTargetSubgraphsPass
    : litefit::impl::RaiseTargetSubgraphsPassBase<RaiseTargetSubgraphsPass> {
  using Base::Base;
  void runOnOperation() override;
};

} // namespace

/// An op with effects stays alone, as it would keep others from being cloned in
/// float.
static bool canShareCluster(Operation *a, Operation *b) {
  auto agreeOn = [&](StringRef name) {
    return a->getDiscardableAttr(name) == b->getDiscardableAttr(name);
  };
  return agreeOn(deviceAttrName) && agreeOn(inferenceTypeAttrName) &&
         agreeOn(pinnedAttrName) && isMemoryEffectFree(a) &&
         isMemoryEffectFree(b);
}

static std::vector<Cluster> findClusters(func::FuncOp subgraph, size_t size) {
  std::vector<Cluster> clusters;
  bool isOpen = false;
  for (Operation &op : subgraph.getOps()) {
    if (!doesWork(&op)) {
      isOpen &= isConstant(&op);
      continue;
    }
    if (!isOpen || clusters.back().size() == size ||
        !canShareCluster(clusters.back().back(), &op))
      clusters.emplace_back();
    clusters.back().insert(&op);
    isOpen = true;
  }
  return clusters;
}

/// Constants are copied, and a layer's own state goes with it, so that each
/// alternative can give them its own type.
static bool movesWithUser(Value value) {
  return isConstant(value) ||
         (value.getDefiningOp<tfl::VariableOp>() && value.hasOneUse());
}

static void outline(const Cluster &cluster, StringRef interface,
                    ModuleOp module) {
  llvm::SetVector<Value> inputs, constants;
  SmallVector<Value> outputs;
  for (Operation *op : cluster) {
    for (Value operand : op->getOperands())
      if (!cluster.contains(operand.getDefiningOp()))
        (movesWithUser(operand) ? constants : inputs).insert(operand);
    for (Value result : op->getResults())
      if (!llvm::all_of(result.getUsers(), [&](Operation *user) {
            return cluster.contains(user);
          }))
        outputs.push_back(result);
  }

  Operation *last = cluster.back();
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function = func::FuncOp::create(
      builder, last->getLoc(),
      getAlternativeName(interface, getAnnotation(last, deviceAttrName),
                         getAnnotation(last, inferenceTypeAttrName)),
      builder.getFunctionType(ValueRange(inputs.getArrayRef()).getTypes(),
                              ValueRange(outputs).getTypes()));
  function.setPrivate();

  builder.setInsertionPointToStart(function.addEntryBlock());
  IRMapping copies;
  copies.map(inputs, function.getArguments());
  for (Value constant : constants)
    copyConstant(constant, builder, copies);
  for (Operation *op : cluster)
    builder.clone(*op, copies);
  func::ReturnOp::create(builder, last->getLoc(),
                         llvm::map_to_vector(outputs, [&](Value output) {
                           return copies.lookup(output);
                         }));

  builder.setInsertionPoint(last);
  auto call = func::CallOp::create(builder, last->getLoc(), function,
                                   inputs.getArrayRef());
  for (Operation *made : {function.getOperation(), call.getOperation()}) {
    copyAnnotations(last, made);
    made->setAttr(interfaceAttrName, builder.getStringAttr(interface));
  }
  for (auto [output, result] : llvm::zip_equal(outputs, call.getResults()))
    output.replaceAllUsesWith(result);
  for (Operation *op : cluster)
    op->dropAllReferences();
  for (Operation *op : cluster)
    op->erase();
}

void RaiseTargetSubgraphsPass::runOnOperation() {
  ModuleOp module = getOperation();
  SmallVector<func::FuncOp> subgraphs = getSubgraphs(module);
  size_t opCount = 0;
  for (func::FuncOp subgraph : subgraphs) {
    for (Operation &op : subgraph.getOps()) {
      if (doesWork(&op) && failed(verifyAnnotated(&op)))
        return signalPassFailure();
      opCount += doesWork(&op);
    }
  }

  size_t size = llvm::divideCeil(opCount, std::max<size_t>(maxClusters, 1));
  if (size > 1)
    emitRemark(module.getLoc())
        << "placement is approximate: the model has more than "
        << maxClusters.getValue() << " ops, so they move in clusters of up to "
        << size;
  InterfaceNames names(module);
  for (func::FuncOp subgraph : subgraphs) {
    for (const Cluster &cluster : findClusters(subgraph, size))
      outline(cluster, names.take(), module);
    eraseDeadOps(subgraph.front());
  }
}

//===- DeadCode.cpp - Erases what no output and no effect needs -----------===//

#include "Simplify/DeadCode.h"

#include "Dialect/Values.h"
#include "Simplify/Calls.h"

using namespace litefit;
using namespace litefit::tfl;
using llvm::BitVector;

/// A loop that may never end is a fault to report, and so no dead code.
static bool isDead(Operation *op, CallGraph &graph) {
  if (!op->use_empty() || isa<func::ReturnOp>(op) || graph.hasEffects(op))
    return false;
  constexpr int64_t patience = 1024;
  auto loop = dyn_cast<WhileOp>(op);
  return !loop || getLoop(loop, graph).countTrips(patience) <= patience;
}

void litefit::eraseDeadOps(func::FuncOp function, CallGraph &graph) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isDead(&op, graph))
      graph.erase(&op);
  graph.forgetTraits(function);
}

static void eraseResults(func::FuncOp function, const BitVector &unused,
                         CallGraph &graph) {
  function.front().getTerminator()->eraseOperands(unused);
  (void)function.eraseResults(unused);
  eraseDeadOps(function, graph);
}

static BitVector findUnused(ValueRange values) {
  BitVector unused(values.size());
  for (auto [index, value] : llvm::enumerate(values))
    unused[index] = value.use_empty();
  return unused;
}

/// An op's results can't be erased, so this makes a new one.
static Operation *eraseResults(Operation *call, const BitVector &unused) {
  SmallVector<Value> kept;
  for (OpResult result : call->getResults())
    if (!unused[result.getResultNumber()])
      kept.push_back(result);
  auto names =
      llvm::map_to_vector(kept, [](Value v) { return getTensorName(v); });
  Operation *smaller = OpBuilder(call).create(
      getNamedLoc(call->getContext(), names), call->getName().getIdentifier(),
      call->getOperands(), TypeRange(kept));
  // The other attributes describe results, by position.
  for (StringAttr name : call->getName().getAttributeNames())
    smaller->setAttr(name, call->getAttr(name));
  for (auto [old, result] : llvm::zip(kept, smaller->getResults()))
    old.replaceAllUsesWith(result);
  call->erase();
  return smaller;
}

static Operation *pruneIf(IfOp op, CallGraph &graph) {
  BitVector results = findUnused(op.getResults());
  BitVector inputs(op.getInputs().size(), true);
  for (func::FuncOp branch : graph.getCallees(op)) {
    if (results.any())
      eraseResults(branch, results, graph);
    inputs &= findUnused(branch.getArguments());
  }
  for (func::FuncOp branch : graph.getCallees(op))
    (void)branch.eraseArguments(inputs);
  BitVector operands(op.getNumOperands());
  for (unsigned index : inputs.set_bits())
    operands.set(index + 1);
  op->eraseOperands(operands);
  return results.any() ? eraseResults(op, results) : op;
}

static Operation *pruneWhile(WhileOp op, CallGraph &graph) {
  Loop loop = getLoop(op, graph);
  BitVector needed = findUnused(op.getResults());
  needed &= findUnused(loop.condition.getArguments());
  needed.flip();
  SmallVector<Operation *> lasting;
  for (Operation &inner : loop.body.front().without_terminator())
    if (graph.hasEffects(&inner) || isa<WhileOp>(inner))
      lasting.push_back(&inner);
  loop.addDependencies(needed, lasting);
  // The runtime wants a loop to carry something.
  if (needed.all() || needed.none())
    return op;

  const BitVector &unused = needed.flip();
  eraseResults(loop.body, unused, graph);
  (void)loop.body.eraseArguments(unused);
  (void)loop.condition.eraseArguments(unused);
  op->eraseOperands(unused);
  return eraseResults(op, unused);
}

/// Removes the operands and results that nothing needs from a call whose
/// functions are its own. Returns the call, which may be a new op.
static Operation *pruneInterface(Operation *op, CallGraph &graph) {
  if (llvm::any_of(graph.getCallees(op),
                   [&](func::FuncOp callee) { return graph.isShared(callee); }))
    return op;
  if (auto branch = dyn_cast<IfOp>(op))
    return pruneIf(branch, graph);
  if (auto loop = dyn_cast<WhileOp>(op))
    return pruneWhile(loop, graph);
  return op;
}

/// Works backwards and inwards, as each pruned call frees what comes before.
static void pruneCalls(func::FuncOp function, CallGraph &graph,
                       DenseSet<StringAttr> &visited) {
  if (!visited.insert(function.getNameAttr()).second)
    return;
  for (Operation *op = function.front().getTerminator()->getPrevNode(); op;) {
    Operation *previous = op->getPrevNode();
    if (isDead(op, graph)) {
      graph.erase(op);
    } else {
      SmallVector<func::FuncOp, 2> callees = graph.getCallees(op);
      op = pruneInterface(op, graph);
      for (func::FuncOp callee : callees)
        pruneCalls(callee, graph, visited);
      pruneInterface(op, graph);
    }
    op = previous;
  }
  graph.forgetTraits(function);
}

void litefit::eraseDeadCode(ModuleOp module, CallGraph &graph) {
  DenseSet<StringAttr> visited;
  for (func::FuncOp entry : getEntryPoints(module))
    pruneCalls(entry, graph, visited);
}

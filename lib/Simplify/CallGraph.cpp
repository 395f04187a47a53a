//===- CallGraph.cpp - Which functions call which -------------------------===//

#include "Simplify/CallGraph.h"

#include "Dialect/Ops/ControlOps.h"
#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Values.h"
#include "Support/Limits.h"
#include "mlir/IR/IRMapping.h"

using namespace litefit;
using namespace litefit::tfl;

/// The height of a function whose callees are still being visited.
static constexpr int64_t inProgress = -1;

func::FuncOp CallGraph::lookup(FlatSymbolRefAttr name) const {
  return symbols.lookup<func::FuncOp>(name.getAttr());
}

SmallVector<func::FuncOp, 2> CallGraph::getCallees(Operation *op) const {
  SmallVector<func::FuncOp, 2> callees;
  if (!isa<SymbolUserOpInterface, OpaqueOp>(op))
    return callees;
  // Not Attribute::walk, which would visit a repeated reference only once.
  SmallVector<Attribute> pending = {op->getAttrDictionary()};
  while (!pending.empty()) {
    Attribute attribute = pending.pop_back_val();
    if (auto name = dyn_cast<FlatSymbolRefAttr>(attribute)) {
      if (func::FuncOp callee = lookup(name))
        callees.push_back(callee);
    } else if (isa<DictionaryAttr, ArrayAttr>(attribute)) {
      attribute.walkImmediateSubElements(
          [&](Attribute part) { pending.push_back(part); }, [](Type) {});
    }
  }
  return callees;
}

FailureOr<int64_t>
CallGraph::measureHeight(func::FuncOp function, int64_t depth,
                         DenseMap<Operation *, int64_t> &heights) {
  heights[function] = inProgress;
  int64_t height = 0;
  for (Operation &op : function.getOps()) {
    for (func::FuncOp callee : getCallees(&op)) {
      ++references[callee];
      if (heights.lookup(callee) == inProgress)
        return emitError(op.getLoc())
               << describe(&op) << " calls the subgraph '" << callee.getName()
               << "' from within itself. The runtime can't run recursion; "
                  "express it as a WHILE loop";
      if (depth + heights.lookup(callee) >= limits::maxCallDepth)
        return emitError(op.getLoc())
               << describe(&op) << " nests subgraphs more than "
               << limits::maxCallDepth << " deep, which is litefit's limit";
      if (!heights.contains(callee) &&
          failed(measureHeight(callee, depth + 1, heights)))
        return failure();
      height = std::max(height, heights[callee] + 1);
    }
  }
  return heights[function] = height;
}

FailureOr<CallGraph> CallGraph::build(ModuleOp module) {
  CallGraph graph(module);
  DenseMap<Operation *, int64_t> heights;
  for (func::FuncOp entry : getEntryPoints(module)) {
    ++graph.references[entry];
    if (!heights.contains(entry) &&
        failed(graph.measureHeight(entry, 0, heights)))
      return failure();
  }
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (!heights.contains(function))
      graph.symbols.erase(function);
  return graph;
}

bool CallGraph::isShared(func::FuncOp function) const {
  return references.lookup(function) > 1;
}

bool CallGraph::hasEffects(Operation *op) {
  if (isa<IfOp, WhileOp, CompositeOp>(op))
    return llvm::any_of(getCallees(op), [&](func::FuncOp callee) {
      return getTraits(callee).hasEffects;
    });
  return !op->hasTrait<OpTrait::IsTerminator>() && !wouldOpBeTriviallyDead(op);
}

CallGraph::Traits CallGraph::getTraits(func::FuncOp function) {
  if (auto known = traits.find(function); known != traits.end())
    return known->second;
  Traits own;
  for (Operation &op : function.getOps()) {
    own.hasEffects |= hasEffects(&op);
    own.hasVariableTensor |= isa<VariableOp>(op);
    own.hasOpaqueOp |= isa<OpaqueOp>(op);
    // What CALL_ONCE calls runs once, however many copies of it there are.
    if (isa<CallOnceOp>(op))
      continue;
    for (func::FuncOp callee : getCallees(&op)) {
      own.hasVariableTensor |= getTraits(callee).hasVariableTensor;
      own.hasOpaqueOp |= getTraits(callee).hasOpaqueOp;
    }
  }
  return traits[function] = own;
}

void CallGraph::retainCallees(Operation *op) {
  for (func::FuncOp callee : getCallees(op))
    ++references[callee];
}

void CallGraph::release(func::FuncOp function) {
  if (--references[function] > 0)
    return;
  for (Operation &op : function.getOps())
    for (func::FuncOp callee : getCallees(&op))
      release(callee);
  forgetTraits(function);
  symbols.erase(function);
}

Operation *CallGraph::clone(Operation *op, OpBuilder &builder,
                            IRMapping &mapping) {
  retainCallees(op);
  return builder.clone(*op, mapping);
}

void CallGraph::erase(Operation *op) {
  SmallVector<func::FuncOp, 2> callees = getCallees(op);
  op->erase();
  for (func::FuncOp callee : callees)
    release(callee);
}

func::FuncOp CallGraph::copyCallee(Operation *call, StringAttr name) {
  func::FuncOp original = lookup(call->getAttrOfType<FlatSymbolRefAttr>(name));
  func::FuncOp copy = original.clone();
  copy.setPrivate();
  copy->removeAttr(signatureAttrName);
  // SymbolTable would try every suffix from 0, which is quadratic.
  copy.setName((original.getName() + "_" + Twine(++copies)).str());
  symbols.insert(copy);
  for (Operation &op : copy.getOps())
    retainCallees(&op);
  call->setAttr(name, FlatSymbolRefAttr::get(copy));
  references[copy] = 1;
  release(original);
  return copy;
}

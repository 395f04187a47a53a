//===- ControlOps.cpp - Checks that callers and callees agree -------------===//

#include "Dialect/Ops/ControlOps.h"

using namespace litefit;
using namespace litefit::tfl;

/// Only counts are compared: the runtime resizes tensors across a call, and
/// --tfl-verify-runtime judges their quantization.
static LogicalResult verifyCallee(Operation *op, SymbolTableCollection &symbols,
                                  FlatSymbolRefAttr name, size_t inputs,
                                  size_t outputs) {
  auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(op, name);
  if (!callee || callee.isExternal())
    return op->emitOpError("calls ") << name << ", which is not defined";
  if (callee.getNumArguments() != inputs || callee.getNumResults() != outputs)
    return op->emitOpError("needs a subgraph with ")
           << inputs << " inputs and " << outputs << " outputs, but " << name
           << " has " << callee.getNumArguments() << " and "
           << callee.getNumResults();
  return success();
}

LogicalResult IfOp::verifySymbolUses(SymbolTableCollection &symbols) {
  for (FlatSymbolRefAttr branch :
       {getThenSubgraphAttr(), getElseSubgraphAttr()})
    if (failed(verifyCallee(*this, symbols, branch, getInputs().size(),
                            getNumResults())))
      return failure();
  return success();
}

LogicalResult WhileOp::verifySymbolUses(SymbolTableCollection &symbols) {
  size_t carried = getNumOperands();
  if (getNumResults() != carried)
    return emitOpError("has ")
           << carried << " inputs but " << getNumResults() << " outputs";
  if (failed(verifyCallee(*this, symbols, getCondSubgraphAttr(), carried, 1)))
    return failure();
  return verifyCallee(*this, symbols, getBodySubgraphAttr(), carried, carried);
}

LogicalResult CallOnceOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyCallee(*this, symbols, getInitSubgraphAttr(), 0, 0);
}

LogicalResult CompositeOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyCallee(*this, symbols, getDecompositionSubgraphAttr(),
                      getNumOperands(), getNumResults());
}

//===- Alternatives.cpp - What a device makes of ops, and in what time ----===//

#include "Place/Alternatives.h"

#include "Dialect/Ops/CoreOps.h"
#include "Place/Annotations.h"
#include "Place/Rewrites/Legalize.h"

using namespace litefit;
using namespace litefit::place;

static bool canRun(const Target &device, func::FuncOp function) {
  return llvm::all_of(function.getOps(), [&](Operation &op) {
    return !doesWork(&op) || isa<tfl::QuantizeOp, tfl::DequantizeOp>(op) ||
           device.supports(&op);
  });
}

OwningOpRef<func::FuncOp> place::makeAlternative(func::FuncOp source,
                                                 const Target &device) {
  OwningOpRef<func::FuncOp> clone = source.clone();
  optimizeFor(device, *clone);
  if (!canRun(device, *clone))
    return nullptr;
  return clone;
}

double place::computeCost(func::FuncOp function, const Target &device) {
  double cost = 0;
  for (Operation &op : function.getOps())
    if (!isBoundaryConversion(&op))
      cost += device.getOpCost(&op);
  return std::min<double>(cost, std::numeric_limits<float>::max());
}

/// A function, in no module, of a copy of `op` with its constants and state.
static OwningOpRef<func::FuncOp> outline(Operation *op) {
  OpBuilder builder(op->getContext());
  auto function = func::FuncOp::create(op->getLoc(), "alone",
                                       builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToStart(body);
  IRMapping copies;
  for (Value operand : op->getOperands())
    if (isConstant(operand) || operand.getDefiningOp<tfl::VariableOp>())
      copyConstant(operand, builder, copies);
    else if (!copies.contains(operand))
      copies.map(operand,
                 body->addArgument(operand.getType(), operand.getLoc()));
  func::ReturnOp::create(builder, op->getLoc(),
                         builder.clone(*op, copies)->getResults());
  function.setType(
      builder.getFunctionType(body->getArgumentTypes(), op->getResultTypes()));
  return function;
}

SmallVector<OpPlacement> place::findPlacements(Operation *op,
                                               const Platform &platform) {
  OwningOpRef<func::FuncOp> alone = outline(op);
  SmallVector<OpPlacement> placements;
  for (auto [index, device] : llvm::enumerate(platform.getDevices()))
    if (OwningOpRef<func::FuncOp> alternative = makeAlternative(*alone, device))
      placements.push_back(
          {unsigned(index), computeCost(*alternative, device)});
  if (placements.empty())
    placements.push_back({unsigned(platform.getAccelerators().size()),
                          computeCost(*alone, platform.getCpu())});
  return placements;
}

//===- GuardInPlaceOps.cpp - Keeps LiteRT from overwriting live tensors ---===//
//
// LiteRT lets some ops write their result over an operand, and a reshape share
// its operand's memory. Before an overwrite it counts the readers of the
// operand and of the first tensor in that memory, but of none in between:
//
//   %b = tfl.add %a, ...   // takes the memory of %a
//   %c = tfl.reshape %b    // shares it
//   %d = tfl.mul %c, ...   // overwrites it, as %a and %c have one reader each
//   %e = tfl.tanh %b       // reads %d
//
//===----------------------------------------------------------------------===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/IndexingOps.h"
#include "Dialect/Ops/ReductionOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Values.h"
#include "Simplify/Editing.h"
#include "Simplify/Passes.h"

namespace litefit {
#define GEN_PASS_DEF_GUARDINPLACEOPSPASS
#include "Simplify/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::tfl;

static bool isComputed(Value value) {
  return value.getDefiningOp() && isOperator(value.getDefiningOp());
}

/// The computed tensor whose memory `value` shares unchanged, if any.
static Value getViewed(Value value) {
  Operation *op = value.getDefiningOp();
  return op && hasFlow(op, DataFlow::Reshaping) && isComputed(op->getOperand(0))
             ? op->getOperand(0)
             : Value();
}

static bool mayOverwrite(OpOperand &operand) {
  Operation *op = operand.getOwner();
  bool isInPlace = isa<AddOp, SubOp, MulOp, DivOp>(op) ||
                   (isa<SoftmaxOp, DynamicUpdateSliceOp>(op) &&
                    operand.getOperandNumber() == 0);
  if (!isInPlace || !isComputed(operand.get()) || !operand.get().hasOneUse() ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>))
    return false;
  std::optional<size_t> read = getByteSize(operand.get().getType());
  std::optional<size_t> written = getByteSize(op->getResult(0).getType());
  return !read || !written || read == written;
}

/// Whether a tensor with other readers lies between `operand` and one that may
/// be the first in its memory. Delegates decide which that is, and reorder ops.
static bool hidesReaders(Value operand) {
  Value shared = operand;
  while (shared && shared.hasOneUse())
    shared = getViewed(shared);
  for (; shared; shared = getViewed(shared)) {
    Value viewed = getViewed(shared);
    if ((viewed && viewed.hasOneUse()) ||
        llvm::any_of(shared.getDefiningOp()->getOpOperands(), mayOverwrite))
      return true;
  }
  return false;
}

/// A SLICE of everything is a copy that every runtime and delegate has.
static void giveOwnCopy(OpOperand &operand) {
  constexpr size_t highestSlicedRank = 5;
  Value value = operand.get();
  SmallVector<int64_t> sizes(getDims(value));
  if (sizes.empty() || sizes.size() > highestSlicedRank)
    return;
  llvm::replace(sizes, ShapedType::kDynamic, int64_t{-1});
  OpBuilder builder(operand.getOwner());
  Location unnamed = builder.getUnknownLoc();
  auto copy = createOp<SliceOp>(
      builder, getDerivedLoc(value, "/copy"), value.getType(),
      {value,
       createIntConstant(builder, unnamed, SmallVector<int64_t>(sizes.size())),
       createIntConstant(builder, unnamed, sizes)});
  copy->setDiscardableAttrs(
      value.getDefiningOp()->getDiscardableAttrDictionary());
  operand.set(copy);
}

namespace {
struct GuardInPlaceOpsPass
    : litefit::impl::GuardInPlaceOpsPassBase<GuardInPlaceOpsPass> {
  void runOnOperation() override {
    getOperation().walk([](BuiltinOpInterface op) {
      for (OpOperand &operand : op->getOpOperands())
        if (mayOverwrite(operand) && hidesReaders(operand.get()))
          giveOwnCopy(operand);
    });
  }
};
} // namespace

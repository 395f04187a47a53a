//===- ShortenChains.cpp - Removes needless reshapes, copies and no-ops ---===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Quantized.h"
#include "Simplify/Rewrites.h"

using namespace litefit;
using namespace litefit::tfl;

static void replaceByReshape(Operation *op, Value input,
                             PatternRewriter &rewriter) {
  replaceAndRename(
      rewriter, op,
      createReshape(rewriter, op->getLoc(), input, getDims(op->getResult(0))));
}

/// Whether a constant operand can state `dims`, with -1 for a dynamic size.
static bool isReshapeTarget(ArrayRef<int64_t> dims) {
  return !dims.empty() && llvm::count_if(dims, ShapedType::isDynamic) <= 1 &&
         !llvm::is_contained(dims, 0);
}

static bool hasStaticCount(Value value, Value other) {
  ArrayRef<int64_t> dims = getStaticDims(value), others = getStaticDims(other);
  return !dims.empty() && !others.empty() &&
         getByteSize(value.getType()) == getByteSize(other.getType());
}

/// Whether `op` gives all the elements of its first operand, in their order.
static bool keepsElements(Operation *op) {
  if (op->getNumResults() != 1 || op->getNumOperands() == 0 ||
      !haveSameElements(op->getOperand(0), op->getResult(0)))
    return false;
  Value input = op->getOperand(0);
  if (hasFlow(op, DataFlow::Reshaping))
    return true;
  if (isa<ConcatenationOp, PackOp>(op))
    return op->getNumOperands() == 1 && getFusedActivation(op) == "NONE";
  if (auto order = getPermutation(op)) {
    llvm::erase_if(*order,
                   [&](int64_t axis) { return getDims(input)[axis] == 1; });
    return llvm::is_sorted(*order);
  }
  if (!isa<StridedSliceOp, SliceOp, PadOp, PadV2Op, MirrorPadOp, TileOp,
           BroadcastToOp>(op) ||
      !llvm::all_of(op->getOperands().drop_front(), getDenseConstant) ||
      !getByteSize(input.getType()) || !hasStaticCount(input, op->getResult(0)))
    return false;
  auto slice = dyn_cast<StridedSliceOp>(op);
  auto strides = slice ? getInts(slice.getStrides()) : SmallVector<int64_t>();
  return strides && llvm::all_of(*strides, [](int64_t s) { return s > 0; });
}

/// Whether the shape of the result follows from that of the first operand.
static bool hasFixedTarget(Operation *op) {
  return llvm::all_of(op->getOperands().drop_front(), [](Value operand) {
    return isa<NoneType>(operand.getType()) || getDenseConstant(operand);
  });
}

static LogicalResult simplifyReshaping(Operation *op,
                                       PatternRewriter &rewriter) {
  if (!keepsElements(op))
    return failure();
  Value input = op->getOperand(0), result = op->getResult(0);
  bool isKnownTarget = hasFixedTarget(op) && isReshapeTarget(getDims(result));
  if (isKnownTarget && getDims(input) == getDims(result)) {
    rewriter.replaceOp(op, input);
    return success();
  }

  Operation *producer = input.getDefiningOp();
  bool isChain = hasFlow(producer, DataFlow::Reshaping) &&
                 keepsElements(producer) && isRewritable(producer);
  if (isChain && isa<ReshapeOp>(op)) {
    rewriter.modifyOpInPlace(
        op, [&] { op->setOperand(0, producer->getOperand(0)); });
    return success();
  }
  if (!isKnownTarget || (!isChain && hasFlow(op, DataFlow::Reshaping)))
    return failure();
  replaceByReshape(op, input, rewriter);
  return success();
}

/// With a dynamic batch, Keras computes a target shape from the input's. If one
/// size alone is computed, -1 says the same.
static LogicalResult fixReshapeTarget(ReshapeOp op, PatternRewriter &rewriter) {
  Operation *join = op.getShape().getDefiningOp();
  if (!isa_and_present<PackOp, ConcatenationOp>(join) ||
      getDims(op.getShape()).size() != 1 ||
      !haveSameElements(op.getInput(), op))
    return failure();
  SmallVector<int64_t> shape;
  for (Value part : join->getOperands()) {
    if (auto sizes = getInts(part))
      llvm::append_range(shape, *sizes);
    else if (isa<PackOp>(join) || getDims(part) == ArrayRef<int64_t>(1))
      shape.push_back(-1);
    else
      return failure();
  }
  if (llvm::count_if(shape, [](int64_t size) { return size <= 0; }) != 1 ||
      !llvm::is_contained(shape, -1))
    return failure();
  Value target = createIntConstant(rewriter, op.getShape().getLoc(), shape);
  rewriter.modifyOpInPlace(op, [&] {
    op.getShapeMutable().set(target);
    op.removeNewShapeAttr();
  });
  return success();
}

static LogicalResult mergeTransposes(TransposeOp op,
                                     PatternRewriter &rewriter) {
  auto order = getPermutation(op);
  if (!order)
    return failure();
  if (llvm::is_sorted(*order)) {
    rewriter.replaceOp(op, op.getInput());
    return success();
  }
  Operation *producer = op.getInput().getDefiningOp();
  auto first = getPermutation(producer);
  if (!first || !isRewritable(producer))
    return failure();
  replaceAndRename(rewriter, op,
                   createTranspose(rewriter, op.getLoc(),
                                   producer->getOperand(0),
                                   permute(*first, *order)));
  return success();
}

/// x + 0, x - 0 and x * 1.
static LogicalResult removeNeutralOperand(Operation *op,
                                          PatternRewriter &rewriter) {
  if (!isa<AddOp, SubOp, MulOp>(op) || getFusedActivation(op) != "NONE")
    return failure();
  float neutral = isa<MulOp>(op) ? 1 : 0;
  for (unsigned side = isa<SubOp>(op) ? 1 : 0; side < 2; ++side) {
    Value constant = op->getOperand(side), input = op->getOperand(1 - side);
    ArrayRef<float> values = viewFloats(constant);
    if (values.empty() || !broadcastsInto(constant, input) ||
        !haveSameElements(input, op->getResult(0)) ||
        !llvm::all_of(values, [&](float value) { return value == neutral; }))
      continue;
    rewriter.replaceOp(op, input);
    return success();
  }
  return failure();
}

static LogicalResult removeCast(CastOp op, PatternRewriter &rewriter) {
  if (!haveSameElements(op.getInput(), op))
    return failure();
  rewriter.replaceOp(op, op.getInput());
  return success();
}

void litefit::addShapeRewrites(Rewrites &rewrites) {
  rewrites.add(mergeTransposes);
  rewrites.add(simplifyReshaping);
  rewrites.add(fixReshapeTarget);
  rewrites.add(removeNeutralOperand);
  rewrites.add(removeCast);
}

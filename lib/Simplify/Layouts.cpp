//===- Layouts.cpp - Ops that can work on transposed operands -------------===//

#include "Simplify/Layouts.h"

#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Quantized.h"
#include "Simplify/Editing.h"

using namespace litefit;
using namespace litefit::tfl;

/// Whether every runtime has a TRANSPOSE for `value`.
static bool isTransposable(Value value) {
  if (getQuantizedType(value) && !getUniformType(value))
    return false;
  Type storage = getStorageType(getElementTypeOrSelf(value));
  bool isPlain = storage.isF32() || storage.isInteger(1) ||
                 storage.isInteger(8) || storage.isSignlessInteger(16) ||
                 storage.isSignlessInteger(32) || storage.isSignlessInteger(64);
  return isPlain && isa<RankedTensorType>(value.getType()) &&
         (!value.getDefiningOp<ConstOp>() || getDenseConstant(value));
}

std::optional<LayoutFreeOp> LayoutFreeOp::match(Operation *op) {
  if (!getSpec(op) || op->getNumOperands() == 0 || op->getNumResults() == 0)
    return std::nullopt;
  LayoutFreeOp free;
  free.op = op;
  if (hasFlow(op, DataFlow::Pointwise)) {
    free.last = op->getNumOperands() - 1;
  } else if (auto join = dyn_cast<ConcatenationOp>(op)) {
    free.last = op->getNumOperands() - 1;
    free.axes = {join.getAxis()};
  } else if (hasFlow(op, DataFlow::Reducing)) {
    free.axesOperand = 1;
  } else if (isa<SplitOp>(op)) {
    free.first = free.last = 1;
    free.axesOperand = 0;
  } else if (isa<SplitVOp>(op)) {
    free.axesOperand = 2;
  } else if (isa<PadOp, PadV2Op, MirrorPadOp>(op)) {
    free.tables = {1};
  } else if (isa<SliceOp>(op)) {
    free.tables = {1, 2};
  } else if (auto slice = dyn_cast<StridedSliceOp>(op);
             slice && !slice.getEllipsisMask() && !slice.getNewAxisMask() &&
             !slice.getShrinkAxisMask()) {
    free.tables = {1, 2, 3};
  } else {
    return std::nullopt;
  }

  bool reduces = hasFlow(op, DataFlow::Reducing);
  int64_t rank = getDims(reduces ? op->getOperand(0) : op->getResult(0)).size();
  free.rank = rank;
  if (free.axesOperand) {
    auto axes = getInts(op->getOperand(*free.axesOperand));
    if (!axes)
      return std::nullopt;
    free.axes = *axes;
  }
  for (int64_t &axis : free.axes)
    axis += axis < 0 ? rank : 0;

  auto isAxis = [&](int64_t axis) { return axis >= 0 && axis < rank; };
  auto isTable = [&](unsigned index) {
    auto entries = getInts(op->getOperand(index));
    return entries && llvm::all_of(*entries, llvm::isInt<32>) &&
           getDims(op->getOperand(index)).take_front() == ArrayRef(rank);
  };
  auto isData = [&](OpOperand *operand) {
    ArrayRef<int64_t> dims = getDims(operand->get());
    bool isBroadcast = hasFlow(op, DataFlow::Pointwise) &&
                       dims.size() < free.rank &&
                       !ShapedType::isDynamicShape(dims) &&
                       (!dims.empty() || getDenseConstant(operand->get()));
    return isTransposable(operand->get()) &&
           (dims.size() == free.rank || isBroadcast);
  };
  auto isResult = [&](Value result) {
    size_t expected =
        free.getResultOrder(llvm::to_vector(llvm::seq(rank))).size();
    return isTransposable(result) && getDims(result).size() == expected;
  };
  if (rank < 2 || !llvm::all_of(free.axes, isAxis) ||
      !llvm::all_of(free.tables, isTable) ||
      !llvm::all_of(free.getData(), isData) ||
      !llvm::all_of(op->getResults(), isResult) || !isRewritable(op))
    return std::nullopt;
  return free;
}

SmallVector<OpOperand *> LayoutFreeOp::getData() const {
  return llvm::map_to_vector(llvm::seq_inclusive(first, last),
                             [&](unsigned i) { return &op->getOpOperand(i); });
}

Order LayoutFreeOp::getResultOrder(ArrayRef<int64_t> order) const {
  Order kept(order);
  auto keepsDims = op->getAttrOfType<BoolAttr>("keep_dims");
  if (!hasFlow(op, DataFlow::Reducing) || (keepsDims && keepsDims.getValue()))
    return kept;
  llvm::erase_if(kept,
                 [&](int64_t axis) { return llvm::is_contained(axes, axis); });
  return llvm::map_to_vector(kept, [&](int64_t axis) -> int64_t {
    return llvm::count_if(kept, [&](int64_t other) { return other < axis; });
  });
}

static int32_t permuteMask(int32_t mask, ArrayRef<int64_t> order) {
  int32_t permuted = 0;
  for (auto [index, axis] : llvm::enumerate(order))
    permuted |= (mask >> axis & 1) << index;
  return permuted;
}

void LayoutFreeOp::transpose(ArrayRef<int64_t> order) const {
  OpBuilder builder(op);
  auto replaceOperand = [&](unsigned index, ArrayRef<int64_t> values) {
    Value old = op->getOperand(index);
    op->setOperand(
        index, createIntConstant(builder, old.getLoc(), values, getDims(old)));
  };

  auto newAxes = llvm::map_to_vector(axes, [&](int64_t axis) -> int64_t {
    return llvm::find(order, axis) - order.begin();
  });
  llvm::sort(newAxes);
  if (axesOperand)
    replaceOperand(*axesOperand, newAxes);
  if (auto join = dyn_cast<ConcatenationOp>(op))
    join.setAxis(newAxes.front());
  if (auto slice = dyn_cast<StridedSliceOp>(op)) {
    slice.setBeginMask(permuteMask(slice.getBeginMask(), order));
    slice.setEndMask(permuteMask(slice.getEndMask(), order));
  }

  for (unsigned index : tables) {
    SmallVector<int64_t> rows = *getInts(op->getOperand(index)), permuted;
    size_t width = rows.size() / rank;
    for (int64_t axis : order)
      llvm::append_range(permuted, ArrayRef(rows).slice(axis * width, width));
    replaceOperand(index, permuted);
  }

  Order resultOrder = getResultOrder(order);
  for (Value result : op->getResults())
    result.setType(cast<TensorType>(result.getType())
                       .clone(permute(getDims(result), resultOrder)));
}

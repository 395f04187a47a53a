//===- Folding.cpp - Computes ops ahead of time, in the interpreter -------===//

#include "Simplify/Folding.h"

#include "Dialect/Ops/IndexingOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Ranges.h"
#include "Dialect/Values.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/OpRunner.h"
#include "Simplify/Editing.h"
#include "Support/Parallel.h"

using namespace litefit;
using namespace litefit::tfl;
using llvm::expectedToOptional;

Value litefit::materialize(OpBuilder &builder, Location loc,
                           const Tensor &tensor, Type element) {
  auto type = RankedTensorType::get(tensor.getShape(), element);
  auto bytes = expectedToOptional(encodeTensor(tensor, type));
  return bytes ? createConstant(builder, loc, type, *bytes) : Value();
}

static void replaceByConstants(Operation *op, ValueRange constants,
                               RewriterBase &rewriter) {
  SetVector<Operation *> producers;
  for (Value operand : op->getOperands())
    if (auto constant = operand.getDefiningOp<ConstOp>())
      producers.insert(constant);
  rewriter.replaceOp(op, constants);
  for (Operation *producer : producers)
    if (producer->use_empty())
      rewriter.eraseOp(producer);
}

static Location getResultLoc(Value result) {
  return getNamedLoc(result.getContext(), getTensorName(result));
}

//===----------------------------------------------------------------------===//
// Compressed weights
//===----------------------------------------------------------------------===//

static Value createWidened(OpBuilder &builder, Location loc, ConstOp narrow) {
  auto type = narrow.getType().clone(builder.getF32Type());
  return createConstant(builder, loc, type, [&](MutableArrayRef<char> bytes) {
    constexpr size_t chunk = 1 << 18;
    MutableArrayRef floats(reinterpret_cast<float *>(bytes.data()),
                           type.getNumElements());
    parallelFor(llvm::divideCeil(floats.size(), chunk),
                [&](size_t index, unsigned) {
                  readFloats(narrow, index * chunk,
                             floats.slice(index * chunk).take_front(chunk));
                });
  });
}

static LogicalResult foldDequantize(DequantizeOp op, RewriterBase &rewriter,
                                    ModelFacts &facts) {
  ConstOp narrow = getDenseConstant(op.getInput());
  if (!narrow || !isFloat32(op) ||
      (!facts.willQuantize() && narrow.getType().getNumElements() > 1))
    return failure();
  Value wide = createWidened(rewriter, op.getLoc(), narrow);
  if (facts.willQuantize() && !getScales(narrow).empty())
    setPinnedType(wide, getQuantizedType(narrow));
  replaceByConstants(op, wide, rewriter);
  return success();
}

/// The parameters that weights were trained with, after `op` has moved them.
static quant::QuantizedType getMovedPinnedType(Operation *op) {
  if (!isa<TransposeOp>(op) && !hasFlow(op, DataFlow::Reshaping))
    return nullptr;
  quant::QuantizedType type = getPinnedType(op->getOperand(0));
  auto perAxis = dyn_cast_if_present<quant::UniformQuantizedPerAxisType>(type);
  if (!perAxis)
    return type;

  ArrayRef<int64_t> from = getDims(op->getOperand(0));
  ArrayRef<int64_t> to = getStaticDims(op->getResult(0));
  size_t oldAxis = perAxis.getQuantizedDimension();
  auto order = getPermutation(op);
  auto isSameAxis = [&](size_t axis) {
    if (isa<TransposeOp>(op))
      return order && size_t((*order)[axis]) == oldAxis;
    return oldAxis < from.size() && to[axis] == from[oldAxis] &&
           countElements(to.take_front(axis)) ==
               countElements(from.take_front(oldAxis));
  };
  for (size_t axis : llvm::seq(to.size()))
    if (isSameAxis(axis))
      return quant::UniformQuantizedPerAxisType::get(
          type.getFlags(), type.getStorageType(), type.getExpressedType(),
          perAxis.getScales(), perAxis.getZeroPoints(), axis,
          type.getStorageTypeMin(), type.getStorageTypeMax());
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

/// What the SHAPE op behind `value` gives, with -1 for each dynamic size.
static Tensor getPartialShape(Value value) {
  auto op = value.getDefiningOp<ShapeOp>();
  ArrayRef<int64_t> dims = op ? getDims(op.getInput()) : ArrayRef<int64_t>();
  auto tensor = expectedToOptional(
      Tensor::allocate(getElementKind(value.getType()), dims.size()));
  if (dims.empty() || !tensor || !tensor->isInteger())
    return {};
  auto mark = [](int64_t size) { return std::max<int64_t>(size, -1); };
  if (tensor->getKind() == ElementKind::I64)
    llvm::transform(dims, tensor->data<int64_t>(), mark);
  else
    llvm::transform(dims, tensor->data<int32_t>(), mark);
  return *tensor;
}

static bool hasDynamicSize(const Tensor &sizes) {
  return !sizes.isInteger() ||
         llvm::any_of(llvm::seq(sizes.size()),
                      [&](int64_t index) { return sizes.getInt(index) < 0; });
}

/// The result of an op that reads only the shape of its operand.
static Tensor evaluateShapeQuery(Operation *op, int64_t maxElements) {
  if (isa<ShapeOp>(op)) {
    Tensor sizes = getPartialShape(op->getResult(0));
    return hasDynamicSize(sizes) ? Tensor() : sizes;
  }
  Value input = op->getOperand(0);
  bool isRank = isa<RankOp>(op);
  ArrayRef<int64_t> dims = isRank ? getDims(input) : getStaticDims(input);
  ElementKind kind = getElementKind(op->getResult(0).getType());
  if (dims.empty() || llvm::errorToBool(checkShape(kind, dims)) ||
      (isRank ? kind != ElementKind::I32 : countElements(dims) > maxElements))
    return {};
  auto result = expectedToOptional(
      Tensor::allocate(kind, isRank ? ArrayRef<int64_t>() : dims));
  if (!result)
    return {};
  std::fill_n(result->data(), result->getByteSize(), 0);
  if (isRank)
    *result->data<int32_t>() = dims.size();
  return *result;
}

void litefit::inferShapes(Operation *op) {
  auto isStatic = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return !tensor || tensor.hasStaticShape();
  };
  if (llvm::all_of(op->getResultTypes(), isStatic) ||
      !llvm::all_of(op->getOperandTypes(), isStatic) || !OpRunner::canRun(op))
    return;
  auto runner = expectedToOptional(OpRunner::create(op));
  if (!runner)
    return;
  if (auto shapes = expectedToOptional(runner->inferResultShapes()))
    for (auto [result, shape] : llvm::zip(op->getResults(), *shapes))
      sharpenShape(result,
                   RankedTensorType::get(shape, getElementTypeOrSelf(result)));
}

//===----------------------------------------------------------------------===//
// Any op
//===----------------------------------------------------------------------===//

static bool isKnown(Value value) {
  return isa_and_present<ConstOp, NoValueOp>(value.getDefiningOp());
}

/// The interpreter simulates integer arithmetic in float, to within a step,
/// but it moves and rounds values exactly.
static bool isComputedExactly(Operation *op) {
  auto isExact = [&](Value value) {
    quant::QuantizedType type = getQuantizedType(value);
    return !type ||
           (type.getStorageTypeIntegralWidth() <= 16 &&
            (isa<QuantizeOp, DensifyOp>(op) || hasFlow(op, DataFlow::Moving) ||
             hasFlow(op, DataFlow::Reshaping)));
  };
  return llvm::all_of(op->getOperands(), isExact) &&
         llvm::all_of(op->getResults(), isExact);
}

static SmallVector<Tensor, 1> run(Operation *op, OpRunnerOptions options) {
  if (!isComputedExactly(op) || !OpRunner::canRun(op))
    return {};
  // An op that fails here stays, to fail when the model is run.
  auto runner = expectedToOptional(OpRunner::create(op, std::move(options)));
  auto results = runner ? expectedToOptional(runner->run()) : std::nullopt;
  return results.value_or(SmallVector<Tensor, 1>());
}

/// The results of `op`, or nothing.
static SmallVector<Tensor, 1> evaluate(Operation *op, ModelFacts &facts,
                                       int64_t maxElements) {
  if (llvm::all_of(op->getOperands(), isKnown))
    return run(op, {.maxResultElements = maxElements});
  if (!facts.hasReliableShapes())
    return {};
  if (isa<ShapeOp, RankOp, ZerosLikeOp>(op)) {
    if (Tensor result = evaluateShapeQuery(op, maxElements))
      return {result};
    return {};
  }

  // Picks static sizes out of a dynamic shape.
  Tensor sizes = getPartialShape(op->getOperand(0));
  if (!sizes)
    return {};
  auto results = run(op, {{sizes}, true, maxElements});
  if (llvm::any_of(results, hasDynamicSize))
    return {};
  return results;
}

static bool isCandidate(Operation *op) {
  if (!getSpec(op) || op->getNumOperands() == 0 || op->getNumResults() == 0)
    return false;
  if (!llvm::all_of(op->getOperands().drop_front(), isKnown))
    return false;
  Value first = op->getOperand(0);
  bool picksSizes = first.getDefiningOp<ShapeOp>() &&
                    isa<StridedSliceOp, SliceOp, GatherOp>(op);
  return (isKnown(first) || picksSizes ||
          isa<ShapeOp, RankOp, ZerosLikeOp>(op)) &&
         isMemoryEffectFree(op) && isRewritable(op);
}

LogicalResult litefit::foldOp(Operation *op, RewriterBase &rewriter,
                              ModelFacts &facts) {
  if (!isCandidate(op))
    return failure();
  rewriter.setInsertionPoint(op);
  if (auto dequantize = dyn_cast<DequantizeOp>(op))
    return foldDequantize(dequantize, rewriter, facts);

  // Like DEQUANTIZE, these may be how the file compresses its weights.
  bool expands =
      isa<DensifyOp>(op) || (isa<CastOp>(op) && isFloat32(op->getResult(0)));
  int64_t room = expands && facts.willQuantize() ? maxTensorBytes
                                                 : facts.getFoldingRoom(op);
  if (isa<DensifyOp>(op) && !facts.willQuantize())
    return failure();

  SmallVector<Tensor, 1> results = evaluate(op, facts, /*maxElements=*/room);
  if (results.empty())
    return failure();
  int64_t bytes = 0;
  for (auto [result, tensor] : llvm::zip(op->getResults(), results)) {
    auto type =
        RankedTensorType::get(tensor.getShape(), getElementTypeOrSelf(result));
    if (!getByteSize(type) ||
        (getQuantizedType(result) && type != result.getType()))
      return failure();
    bytes += *getByteSize(type);
  }
  if (bytes > room)
    return failure();

  SmallVector<Value> constants;
  for (auto [result, tensor] : llvm::zip(op->getResults(), results))
    constants.push_back(materialize(rewriter, getResultLoc(result), tensor,
                                    getElementTypeOrSelf(result)));
  if (llvm::is_contained(constants, Value()))
    return failure();
  setPinnedType(constants.front(), getMovedPinnedType(op));
  if (!expands || !facts.willQuantize())
    facts.chargeFolding(op, bytes);
  replaceByConstants(op, constants, rewriter);
  return success();
}

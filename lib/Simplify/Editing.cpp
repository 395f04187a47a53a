//===- Editing.cpp - Small questions and edits that rewrites share --------===//

#include "Simplify/Editing.h"

#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"

using namespace litefit;
using namespace litefit::tfl;

ArrayRef<int64_t> litefit::getDims(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

ArrayRef<int64_t> litefit::getStaticDims(Value value) {
  ArrayRef<int64_t> dims = getDims(value);
  return ShapedType::isDynamicShape(dims) ? ArrayRef<int64_t>() : dims;
}

std::optional<float> litefit::getScalar(Value value) {
  ArrayRef<float> values = viewFloats(value);
  return values.size() == 1 ? std::optional(values[0]) : std::nullopt;
}

bool litefit::broadcastsInto(Value operand, Value other) {
  ArrayRef<int64_t> dims = getDims(operand), target = getDims(other);
  if (!getDenseConstant(operand) || dims.size() > target.size())
    return false;
  return llvm::all_of_zip(
      dims, target.take_back(dims.size()),
      [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; });
}

std::optional<SmallVector<int64_t>> litefit::getPermutation(Operation *op) {
  auto transpose = dyn_cast_if_present<TransposeOp>(op);
  if (!transpose || !haveSameElements(transpose.getInput(), transpose))
    return std::nullopt;
  int64_t rank = getDims(transpose.getInput()).size();
  auto order = getInts(transpose.getPermutation());
  if (!order || rank == 0 || getDims(transpose).size() != size_t(rank))
    return std::nullopt;
  for (int64_t &axis : *order)
    axis += axis < 0 ? rank : 0;
  auto axes = llvm::seq(rank);
  if (!std::is_permutation(order->begin(), order->end(), axes.begin(),
                           axes.end()))
    return std::nullopt;
  return order;
}

SmallVector<int64_t> litefit::permute(ArrayRef<int64_t> values,
                                      ArrayRef<int64_t> permutation) {
  return llvm::map_to_vector(permutation,
                             [&](int64_t index) { return values[index]; });
}

SmallVector<int64_t> litefit::invert(ArrayRef<int64_t> permutation) {
  SmallVector<int64_t> inverse(permutation.size());
  for (auto [index, axis] : llvm::enumerate(permutation))
    inverse[axis] = index;
  return inverse;
}

bool litefit::hasFlow(Operation *op, DataFlow flow) {
  const OpSpec *spec = getSpec(op);
  return spec && spec->flow == flow;
}

bool litefit::haveSameElements(Value some, Value other) {
  Type element = getElementTypeOrSelf(some);
  // Parameters along an axis would not follow a change of shape.
  return element == getElementTypeOrSelf(other) &&
         (!getQuantizedType(some) || getUniformType(some));
}

bool litefit::isRewritable(Operation *op) {
  auto hasUntypedScales = [](Value value) {
    return getElementTypeOrSelf(value).isInteger() && !getScales(value).empty();
  };
  auto isVariable = [](Value value) {
    return isa_and_present<VariableOp>(value.getDefiningOp());
  };
  return llvm::none_of(op->getOperands(), isVariable) &&
         llvm::none_of(op->getResults(), hasUntypedScales);
}

Value litefit::createReshape(OpBuilder &builder, Location loc, Value input,
                             ArrayRef<int64_t> shape) {
  SmallVector<int64_t> sizes(shape);
  llvm::replace(sizes, ShapedType::kDynamic, int64_t(-1));
  Value operand = createIntConstant(builder, builder.getUnknownLoc(), sizes);
  return createOp<ReshapeOp>(
      builder, loc, RankedTensorType::get(shape, getElementTypeOrSelf(input)),
      {input, operand});
}

Value litefit::createTranspose(OpBuilder &builder, Location loc, Value input,
                               ArrayRef<int64_t> permutation) {
  SmallVector<int64_t> shape = permute(getDims(input), permutation);
  Value operand =
      createIntConstant(builder, builder.getUnknownLoc(), permutation);
  return createOp<TransposeOp>(
      builder, loc, RankedTensorType::get(shape, getElementTypeOrSelf(input)),
      {input, operand});
}

Type litefit::getSharperType(Type type, Type known) {
  auto tensor = dyn_cast<TensorType>(type);
  auto ranked = dyn_cast<RankedTensorType>(known);
  if (!tensor || !ranked || tensor.hasStaticShape() ||
      failed(verifyCompatibleShape(tensor, ranked)))
    return type;
  SmallVector<int64_t> shape(ranked.getShape());
  if (tensor.hasRank())
    for (auto [size, own] : llvm::zip(shape, tensor.getShape()))
      if (ShapedType::isDynamic(size))
        size = own;
  return tensor.clone(shape);
}

void litefit::sharpenShape(Value value, Type known) {
  value.setType(getSharperType(value.getType(), known));
}

void litefit::replaceAndRename(RewriterBase &rewriter, Operation *op,
                               Value result) {
  rewriter.modifyOpInPlace(result.getDefiningOp(), [&] {
    Operation *heir = result.getDefiningOp();
    heir->setLoc(op->getLoc());
    for (NamedAttribute attribute : op->getDiscardableAttrs())
      if (heir->getNumResults() == 1 && !heir->hasAttr(attribute.getName()))
        heir->setAttr(attribute.getName(), attribute.getValue());
    setValueAttr(result, quantizationAttrName,
                 getValueAttr(op->getResult(0), quantizationAttrName));
    sharpenShape(result, op->getResult(0).getType());
  });
  rewriter.replaceOp(op, result);
}

void litefit::addToNames(Operation *op, const Twine &suffix) {
  auto names = llvm::map_to_vector(op->getResults(), [&](Value result) {
    return getTensorName(getDerivedLoc(result, suffix));
  });
  op->setLoc(getNamedLoc(op->getContext(), names));
}

void litefit::updateFunctionType(func::FuncOp function) {
  Block &body = function.front();
  function.setFunctionType(
      FunctionType::get(function.getContext(), body.getArgumentTypes(),
                        body.getTerminator()->getOperandTypes()));
}

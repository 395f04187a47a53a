//===- Emitter.cpp - Builds the ops that replace another ------------------===//

#include "Place/Rewrites/Emitter.h"

#include "Dialect/Constants.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "mlir/IR/AsmState.h"

#include <cmath>

using namespace litefit;
using namespace litefit::place;
using quant::UniformQuantizedType;

int64_t place::countElements(Value value) {
  int64_t count = 1;
  for (int64_t size : getShape(value))
    count *= ShapedType::isDynamic(size) ? 1 : size;
  return count;
}

RankedTensorType place::withShape(Value value, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, getElementTypeOrSelf(value));
}

std::optional<int64_t> place::normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return std::nullopt;
  return axis < 0 ? axis + rank : axis;
}

std::optional<int64_t> place::getConstantAxis(Value axis, int64_t rank) {
  auto values = tfl::getInts(axis);
  if (!values || values->size() != 1)
    return std::nullopt;
  return normalizeAxis(values->front(), rank);
}

std::optional<SmallVector<bool>> place::getReducedAxes(Operation *op) {
  auto axes = tfl::getInts(op->getOperand(1));
  if (!axes)
    return std::nullopt;
  SmallVector<bool> isReduced(getRank(op->getOperand(0)));
  for (int64_t given : *axes) {
    std::optional<int64_t> axis = normalizeAxis(given, isReduced.size());
    if (!axis)
      return std::nullopt;
    isReduced[*axis] = true;
  }
  return isReduced;
}

std::pair<double, double> place::getRealRange(UniformQuantizedType type) {
  return {type.getScale() * (type.getStorageTypeMin() - type.getZeroPoint()),
          type.getScale() * (type.getStorageTypeMax() - type.getZeroPoint())};
}

/// The file holds scales as f32, and kernels compare them exactly.
static UniformQuantizedType withParameters(UniformQuantizedType type,
                                           double scale, int64_t zeroPoint) {
  float stored = std::clamp(scale, 1e-30, 1e30);
  return UniformQuantizedType::get(
      type.getFlags(), type.getStorageType(), type.getExpressedType(), stored,
      std::clamp(zeroPoint, type.getStorageTypeMin(), type.getStorageTypeMax()),
      type.getStorageTypeMin(), type.getStorageTypeMax());
}

/// The 16-bit kernels take no zero point but 0.
static bool mustBeSymmetric(UniformQuantizedType type) {
  return type.getStorageTypeIntegralWidth() > 8;
}

static UniformQuantizedType fitRange(UniformQuantizedType type, double low,
                                     double high) {
  low = std::min(low, 0.0);
  high = std::max(high, 1e-20);
  int64_t least = type.getStorageTypeMin(), most = type.getStorageTypeMax();
  if (mustBeSymmetric(type))
    return withParameters(type, std::max(-low, high) / most, 0);
  double scale = (high - low) / (most - least);
  return withParameters(type, scale, least - std::llround(low / scale));
}

Type Emitter::withRange(Value value, double low, double high) {
  UniformQuantizedType type = tfl::getUniformType(value);
  return type ? tfl::withElementType(value, fitRange(type, low, high))
              : value.getType();
}

Type Emitter::scaledBy(Value value, double factor) {
  UniformQuantizedType type = tfl::getUniformType(value);
  if (!type)
    return value.getType();
  int64_t zeroPoint = type.getZeroPoint();
  if (factor < 0 && !mustBeSymmetric(type))
    zeroPoint = type.getStorageTypeMin() + type.getStorageTypeMax() - zeroPoint;
  return tfl::withElementType(
      value,
      withParameters(type, type.getScale() * std::abs(factor), zeroPoint));
}

Emitter::Emitter(Operation *replaced, Block &into)
    : builder(replaced->getContext()), replaced(replaced) {
  builder.setInsertionPointToEnd(&into);
}

Location Emitter::takeLoc() {
  return tfl::getDerivedLoc(replaced->getResult(0), "/" + Twine(steps++));
}

Operation *Emitter::create(StringRef name, TypeRange types, ValueRange operands,
                           ArrayRef<NamedAttribute> options) {
  return builder.create(takeLoc(), builder.getStringAttr(name), operands, types,
                        options);
}

Operation *Emitter::recreate(TypeRange types, ValueRange operands,
                             ArrayRef<NamedAttribute> options) {
  NamedAttrList all;
  for (StringAttr name : replaced->getName().getAttributeNames())
    if (Attribute value = replaced->getAttr(name))
      all.set(name, value);
  for (NamedAttribute changed : options)
    all.set(changed.getName(), changed.getValue());
  return create(replaced->getName().getStringRef(), types, operands, all);
}

NamedAttribute Emitter::option(StringRef name, int64_t value) {
  return {name, builder.getI32IntegerAttr(value)};
}

NamedAttribute Emitter::activation(StringRef name) {
  return {tfl::fusedActivationAttrName, builder.getStringAttr(name)};
}

/// Whether each scale of `value` still belongs to its elements in `shape`.
static bool keepsScales(Value value, ArrayRef<int64_t> shape) {
  if (tfl::getUniformType(value) || tfl::isFloat32(value) ||
      (!tfl::getQuantizedType(value) && tfl::getScales(value).empty()))
    return true;
  auto perAxis =
      dyn_cast<quant::UniformQuantizedPerAxisType>(getElementTypeOrSelf(value));
  return perAxis && perAxis.getQuantizedDimension() == 0 && !shape.empty() &&
         shape.front() == getShape(value).front();
}

Value Emitter::reshape(Value value, ArrayRef<int64_t> shape) {
  RankedTensorType type = withShape(value, shape);
  if (auto earlier = value.getDefiningOp<tfl::ReshapeOp>();
      earlier && value.getType() != type &&
      getElementTypeOrSelf(earlier.getInput()) == type.getElementType())
    value = earlier.getInput();
  if (value.getType() == type)
    return value;

  auto widened = value.getDefiningOp<tfl::DequantizeOp>();
  Value stored = widened ? widened.getInput() : value;
  tfl::ConstOp constant = tfl::getDenseConstant(stored);
  if (!constant || !keepsScales(stored, shape)) {
    Shape sizes(shape);
    llvm::replace(sizes, ShapedType::kDynamic, int64_t(-1));
    return create<tfl::ReshapeOp>(type, {value, ints(sizes)});
  }

  RankedTensorType storedType = withShape(stored, shape);
  AsmResourceBlob sameBytes = UnmanagedAsmResourceBlob::allocateWithAlign(
      tfl::getBytes(constant.getValue()), /*align=*/1);
  Value reshaped = tfl::ConstOp::create(
      builder, constant.getLoc(), storedType,
      tfl::wrapBlob(storedType, std::move(sameBytes)), /*sparsity=*/nullptr);
  return widened ? create<tfl::DequantizeOp>(type, reshaped) : reshaped;
}

Value Emitter::takeRows(Value value, ArrayRef<int64_t> rows,
                        ArrayRef<int64_t> shape) {
  if (auto widened = value.getDefiningOp<tfl::DequantizeOp>()) {
    Value stored = takeRows(widened.getInput(), rows, shape);
    return stored ? create<tfl::DequantizeOp>(withShape(value, shape), stored)
                  : nullptr;
  }
  tfl::ConstOp constant = tfl::getDenseConstant(value);
  Type element = getElementTypeOrSelf(value);
  if (!constant || !keepsScales(value, getShape(value)) ||
      tfl::getStorageType(element).getIntOrFloatBitWidth() < 8)
    return nullptr;

  int64_t rowCount =
      countElements(value) / llvm::product_of(shape.drop_front());
  auto perAxis = dyn_cast<quant::UniformQuantizedPerAxisType>(element);
  // A file doesn't tell one channel's scale from a whole tensor's, so weights
  // and bias may differ in that. They must not differ in the number of scales.
  if (perAxis && perAxis.getScales().size() == 1) {
    element = UniformQuantizedType::get(
        perAxis.getFlags(), perAxis.getStorageType(),
        perAxis.getExpressedType(), perAxis.getScales()[0],
        perAxis.getZeroPoints()[0], perAxis.getStorageTypeMin(),
        perAxis.getStorageTypeMax());
  } else if (perAxis) {
    SmallVector<double> scales;
    Shape zeroPoints;
    for (int64_t row : rows) {
      int64_t channel = row * getShape(value).front() / rowCount;
      scales.push_back(perAxis.getScales()[channel]);
      zeroPoints.push_back(perAxis.getZeroPoints()[channel]);
    }
    element = quant::UniformQuantizedPerAxisType::get(
        perAxis.getFlags(), perAxis.getStorageType(),
        perAxis.getExpressedType(), scales, zeroPoints,
        /*quantizedDimension=*/0, perAxis.getStorageTypeMin(),
        perAxis.getStorageTypeMax());
  }
  ArrayRef<char> stored = tfl::getBytes(constant.getValue());
  size_t width = stored.size() / rowCount;
  return tfl::createConstant(
      builder, constant.getLoc(), RankedTensorType::get(shape, element),
      [&](MutableArrayRef<char> bytes) {
        for (auto [index, row] : llvm::enumerate(rows))
          llvm::copy(stored.slice(row * width, width), &bytes[index * width]);
      });
}

Value Emitter::add(Type type, Value lhs, Value rhs, StringRef fused) {
  return create<tfl::AddOp>(
      type, {lhs, rhs},
      {activation(fused), {"pot_scale_int16", builder.getBoolAttr(false)}});
}

Value Emitter::sub(Type type, Value lhs, Value rhs, StringRef fused) {
  return create<tfl::SubOp>(
      type, {lhs, rhs},
      {activation(fused), {"pot_scale_int16", builder.getBoolAttr(false)}});
}

Value Emitter::mul(Type type, Value lhs, Value rhs, StringRef fused) {
  return create<tfl::MulOp>(type, {lhs, rhs}, activation(fused));
}

Value Emitter::pad(Value value, ArrayRef<int64_t> amounts) {
  Shape shape(getShape(value));
  for (auto [index, amount] : llvm::enumerate(amounts))
    shape[index / 2] += amount;
  return create<tfl::PadOp>(withShape(value, shape),
                            {value, ints(amounts, Shape{getRank(value), 2})});
}

Value Emitter::ints(ArrayRef<int64_t> values,
                    std::optional<ArrayRef<int64_t>> shape) {
  return tfl::createIntConstant(builder, builder.getUnknownLoc(), values,
                                shape);
}

Value Emitter::reals(Value partner, ArrayRef<float> values,
                     ArrayRef<int64_t> shape) {
  Location loc = builder.getUnknownLoc();
  UniformQuantizedType type = tfl::getUniformType(partner);
  if (!type)
    return tfl::createFloatConstant(builder, loc, shape, values);

  type = fitRange(type, *llvm::min_element(values), *llvm::max_element(values));
  size_t width = type.getStorageTypeIntegralWidth() / 8;
  auto fill = [&](MutableArrayRef<char> bytes) {
    for (auto [index, real] : llvm::enumerate(values)) {
      int64_t stored = std::clamp<int64_t>(
          std::llround(real / type.getScale()) + type.getZeroPoint(),
          type.getStorageTypeMin(), type.getStorageTypeMax());
      for (size_t byte = 0; byte < width; ++byte)
        bytes[index * width + byte] = char(stored >> 8 * byte);
    }
  };
  return tfl::createConstant(builder, loc, RankedTensorType::get(shape, type),
                             fill);
}

Value Emitter::zeroBias(Value input, Value weights, int64_t channels) {
  Type element = builder.getF32Type();
  if (!tfl::isFloat32(input)) {
    UniformQuantizedType inputType = tfl::getUniformType(input);
    SmallVector<double> scales = tfl::getScales(weights);
    if (!inputType || mustBeSymmetric(inputType) || scales.empty())
      return nullptr;
    for (double &scale : scales)
      scale = float(std::clamp(scale * inputType.getScale(), 1e-30, 1e30));
    auto flags = quant::QuantizationFlags::Signed;
    Type storage = builder.getI32Type();
    if (scales.size() == 1)
      element = UniformQuantizedType::get(flags, storage, element, scales[0], 0,
                                          INT32_MIN, INT32_MAX);
    else
      element = quant::UniformQuantizedPerAxisType::get(
          flags, storage, element, scales, Shape(scales.size()),
          /*quantizedDimension=*/0, INT32_MIN, INT32_MAX);
  }
  return tfl::createConstant(
      builder, builder.getUnknownLoc(),
      RankedTensorType::get({channels}, element),
      [](MutableArrayRef<char> bytes) { llvm::fill(bytes, 0); });
}

//===- Quantized.cpp - Questions about quantized tensors ------------------===//

#include "Dialect/Quantized.h"

#include "Dialect/Values.h"

using namespace litefit;
using namespace litefit::tfl;

bool tfl::isFloat32(Value value) { return getElementTypeOrSelf(value).isF32(); }

quant::QuantizedType tfl::getQuantizedType(Value value) {
  return dyn_cast<quant::QuantizedType>(getElementTypeOrSelf(value));
}

quant::UniformQuantizedType tfl::getUniformType(Value value) {
  return dyn_cast<quant::UniformQuantizedType>(getElementTypeOrSelf(value));
}

Type tfl::getStorageType(Type element) {
  auto quantized = dyn_cast<quant::QuantizedType>(element);
  if (!quantized)
    return element;
  return IntegerType::get(
      element.getContext(), quantized.getStorageTypeIntegralWidth(),
      quantized.isSigned() ? IntegerType::Signless : IntegerType::Unsigned);
}

TensorType tfl::withElementType(Value value, Type element) {
  return cast<TensorType>(value.getType()).cloneWith(std::nullopt, element);
}

namespace {
/// One scale and zero point, or one for each index along `axis`.
struct AxisParameters {
  SmallVector<double> scales;
  SmallVector<int64_t> zeroPoints;
  int64_t axis = 0;
};
} // namespace

static AxisParameters getAxisParameters(Value value) {
  Type element = getElementTypeOrSelf(value);
  if (auto type = dyn_cast<quant::UniformQuantizedType>(element))
    return {{type.getScale()}, {type.getZeroPoint()}};
  if (auto type = dyn_cast<quant::UniformQuantizedPerAxisType>(element))
    return {llvm::to_vector(type.getScales()),
            llvm::to_vector(type.getZeroPoints()),
            type.getQuantizedDimension()};

  auto table = getValueAttr<DictionaryAttr>(value, quantizationAttrName);
  auto scales = table ? table.getAs<DenseF32ArrayAttr>("scale") : nullptr;
  if (!scales || !element.isInteger())
    return {};
  AxisParameters parameters{llvm::to_vector_of<double>(scales.asArrayRef())};
  if (auto zeroPoints = table.getAs<DenseI64ArrayAttr>("zero_point"))
    llvm::append_range(parameters.zeroPoints, zeroPoints.asArrayRef());
  parameters.zeroPoints.resize(parameters.scales.size());
  if (auto axis = table.getAs<IntegerAttr>("quantized_dimension"))
    parameters.axis = axis.getInt();
  return parameters;
}

SmallVector<double> tfl::getScales(Value value) {
  return getAxisParameters(value).scales;
}

static void dequantizeBlocks(quant::UniformQuantizedSubChannelType type,
                             ArrayRef<int64_t> shape, size_t first,
                             MutableArrayRef<float> data) {
  SmallVector<int64_t> blockShape(shape);
  for (auto [axis, size] : type.getBlockSizeInfo())
    blockShape[axis] = size;
  auto scales = type.getScales().getValues<APFloat>();
  auto zeroPoints = type.getZeroPoints().getValues<APInt>();

  // A run is the part of one block that lies along the last axis.
  for (size_t done = 0; done < data.size();) {
    size_t rest = first + done, block = 0, stride = 1;
    size_t run = blockShape.back() - rest % shape.back() % blockShape.back();
    for (size_t axis : llvm::reverse(llvm::seq(shape.size()))) {
      block += rest % shape[axis] / blockShape[axis] * stride;
      stride *= shape[axis] / blockShape[axis];
      rest /= shape[axis];
    }
    float scale = scales[block].convertToDouble();
    float zero = type.isSigned() ? zeroPoints[block].getSExtValue()
                                 : int64_t(zeroPoints[block].getZExtValue());
    for (float &element : data.slice(done).take_front(run))
      element = (element - zero) * scale;
    done += run;
  }
}

void tfl::dequantizeInPlace(Value value, size_t first,
                            MutableArrayRef<float> data) {
  ArrayRef<int64_t> shape = cast<ShapedType>(value.getType()).getShape();
  if (auto blocks = dyn_cast<quant::UniformQuantizedSubChannelType>(
          getElementTypeOrSelf(value)))
    return dequantizeBlocks(blocks, shape, first, data);

  auto [scales, zeroPoints, axis] = getAxisParameters(value);
  if (scales.empty())
    return;
  size_t inner = first + data.size();
  if (scales.size() > 1)
    inner = ShapedType::getNumElements(
        shape.drop_front(std::min<size_t>(axis + 1, shape.size())));
  for (size_t done = 0; done < data.size();) {
    size_t channel = (first + done) / inner % scales.size();
    size_t run = inner - (first + done) % inner;
    float scale = scales[channel], zero = zeroPoints[channel];
    for (float &element : data.slice(done).take_front(run))
      element = (element - zero) * scale;
    done += run;
  }
}

//===- Conversion.cpp - From stored elements to an input's values ---------===//

#include "Data/Conversion.h"

#include "llvm/ADT/bit.h"
#include "llvm/Support/Alignment.h"

#include <cmath>

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

DType data::getDType(ElementType type) {
  switch (type) {
  case ElementType::Float32:
    return {DType::Float, 4};
  case ElementType::Bool:
    return {DType::Bool, 1};
  case ElementType::Int8:
    return {DType::Int, 1};
  case ElementType::UInt8:
    return {DType::UInt, 1};
  case ElementType::Int16:
    return {DType::Int, 2};
  case ElementType::UInt16:
    return {DType::UInt, 2};
  case ElementType::Int32:
    return {DType::Int, 4};
  case ElementType::UInt32:
    return {DType::UInt, 4};
  case ElementType::Int64:
    return {DType::Int, 8};
  case ElementType::UInt64:
    return {DType::UInt, 8};
  }
  llvm_unreachable("every type is handled");
}

ElementType data::getValueType(const InputSpec &input) {
  return input.quantization ? ElementType::Float32 : input.type;
}

template <typename T>
static T loadUnaligned(const char *from, size_t index) {
  T value;
  std::memcpy(&value, from + index * sizeof(T), sizeof(T));
  return value;
}

static void convertToFloats(const char *from, DType type, size_t count,
                            float *to) {
  visitType(type, [&]<typename T>(T) {
    for (size_t index = 0; index < count; ++index)
      to[index] = loadUnaligned<T>(from, index);
  });
}

static Error convertToIntegers(const char *from, DType fromType, size_t count,
                               char *to, DType toType) {
  // A long double holds every 64-bit integer exactly.
  bool isSigned = toType.kind == DType::Int;
  int bits = toType.kind == DType::Bool ? 1 : 8 * toType.size - isSigned;
  long double limit = std::ldexp(1.0L, bits), lowest = isSigned ? -limit : 0;
  for (size_t index = 0; index < count; ++index) {
    long double value = visitType(fromType, [&]<typename T>(T) -> long double {
      return loadUnaligned<T>(from, index);
    });
    if (!(value >= lowest && value < limit && value == std::trunc(value)))
      return makeError("it holds {0}, but only whole numbers from {1:f0} to "
                       "{2:f0} fit there",
                       double(value), double(lowest), double(limit - 1));
    visitType(toType, [&]<typename T>(T) {
      reinterpret_cast<T *>(to)[index] = T(value);
    });
  }
  return Error::success();
}

static void normalize(MutableArrayRef<float> values,
                      const Normalization &normalization,
                      ArrayRef<int64_t> shape, unsigned channelAxis) {
  const auto &[means, deviations] = normalization;
  size_t channels = std::max(means.size(), deviations.size());
  size_t stretch = channels == 1
                       ? values.size()
                       : product_of(shape.drop_front(channelAxis + 1));
  for (size_t start = 0, channel = 0; start < values.size(); start += stretch) {
    float mean = means[means.size() == 1 ? 0 : channel];
    float deviation = deviations[deviations.size() == 1 ? 0 : channel];
    for (float &value : values.slice(start, stretch))
      value = (value - mean) / deviation;
    channel = channel + 1 == channels ? 0 : channel + 1;
  }
}

Expected<Tensor> data::convert(
    const Bytes &elements, DType elementType, Shape shape, ElementType type,
    const std::optional<Normalization> &normalization, unsigned channelAxis) {
  DType wanted = getDType(type);
  const char *from = elements.data.data();
  size_t count = elements.data.size() / elementType.size;
  if (elementType == wanted && !normalization &&
      isAddrAligned(Align(wanted.size), from))
    return Tensor{shape, type, {from, elements.data.size()}, elements.owner};

  std::shared_ptr<char[]> copy(new char[count * wanted.size]);
  if (type == ElementType::Float32) {
    auto *values = reinterpret_cast<float *>(copy.get());
    convertToFloats(from, elementType, count, values);
    if (normalization)
      normalize({values, count}, *normalization, shape, channelAxis);
  } else if (Error error = convertToIntegers(from, elementType, count,
                                             copy.get(), wanted)) {
    return error;
  }
  return Tensor{shape, type, {copy.get(), count * wanted.size}, copy};
}

bool Sample::isFinite() const {
  constexpr uint32_t exponent = 0x7f800000;
  // Without an early exit, the loop vectorizes.
  uint32_t found = 0;
  for (const Tensor &tensor : inputs)
    if (tensor.type == ElementType::Float32)
      for (float value : tensor.getValues<float>())
        found |= (bit_cast<uint32_t>(value) & exponent) == exponent;
  return !found;
}

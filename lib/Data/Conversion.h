//===- Conversion.h - From stored elements to an input's values -----------===//

#ifndef LITEFIT_DATA_CONVERSION_H
#define LITEFIT_DATA_CONVERSION_H

#include "Data/Array.h"
#include "Data/Messages.h"

namespace litefit::data {

DType getDType(ElementType type);

/// The type of the tensors that `input` is given.
ElementType getValueType(const InputSpec &input);

/// Calls `visit` with a value of the C++ type that holds `type`.
template <typename Visitor>
auto visitType(DType type, Visitor visit) {
  if (type.kind == DType::Float)
    return type.size == 2   ? visit(_Float16())
           : type.size == 4 ? visit(float())
                            : visit(double());
  bool isSigned = type.kind == DType::Int;
  switch (type.size) {
  case 1:
    return isSigned ? visit(int8_t()) : visit(uint8_t());
  case 2:
    return isSigned ? visit(int16_t()) : visit(uint16_t());
  case 4:
    return isSigned ? visit(int32_t()) : visit(uint32_t());
  default:
    return isSigned ? visit(int64_t()) : visit(uint64_t());
  }
}

/// Makes a tensor of `shape` and `type` from row-major `elements`, without a
/// copy where they are already that. Fails on a value that an integer `type`
/// can't hold. Only floats can be normalized, along `channelAxis`.
llvm::Expected<Tensor>
convert(const Bytes &elements, DType elementType, Shape shape, ElementType type,
        const std::optional<Normalization> &normalization = std::nullopt,
        unsigned channelAxis = 0);

} // namespace litefit::data

#endif // LITEFIT_DATA_CONVERSION_H

//===- Quantized.h - Questions about quantized tensors --------------------===//

#ifndef LITEFIT_DIALECT_QUANTIZED_H
#define LITEFIT_DIALECT_QUANTIZED_H

#include "Dialect/TFLDialect.h"

namespace litefit::tfl {

/// The value attribute for what MLIR's quant types can't hold: int64 storage,
/// a scale of 0, `min` and `max`. It is a dictionary with the fields of the
/// format's table: `scale` (f32s), `zero_point` (i64s), `quantized_dimension`.
inline constexpr StringLiteral quantizationAttrName = "tfl.quantization";

bool isFloat32(Value value);

/// Null unless the elements of `value` are quantized.
quant::QuantizedType getQuantizedType(Value value);
/// Null unless they are quantized with one scale.
quant::UniformQuantizedType getUniformType(Value value);

/// The integer type that stores a quantized element, such as i8 or ui8; any
/// other element type itself.
Type getStorageType(Type element);

/// The type of `value` with other elements.
TensorType withElementType(Value value, Type element);

/// The scales of a tensor quantized per tensor or per axis, from its type or
/// its attribute; empty for any other.
SmallVector<double> getScales(Value value);

/// Turns the stored numbers of `value`, from element `first` on, into the real
/// ones. Does nothing if it is not quantized.
void dequantizeInPlace(Value value, size_t first, MutableArrayRef<float> data);

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_QUANTIZED_H

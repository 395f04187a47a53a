//===- Constants.h - Reading and making constants -------------------------===//

#ifndef LITEFIT_DIALECT_CONSTANTS_H
#define LITEFIT_DIALECT_CONSTANTS_H

#include "Dialect/Ops/CoreOps.h"

namespace mlir {
class AsmResourceBlob;
} // namespace mlir

namespace litefit::tfl {

/// The bytes that a tensor takes in a file: a byte for each boolean, and
/// narrow integers packed. None for strings, handles and dynamic shapes.
std::optional<size_t> getByteSize(Type tensorType);

//===----------------------------------------------------------------------===//
// Reading. These never copy more than they return, and any thread may call.
//===----------------------------------------------------------------------===//

/// Null unless `value` is a constant of numbers, stored densely.
ConstOp getDenseConstant(Value value);

/// The bytes as a file holds them, aligned for their type. They live as long
/// as the context.
ArrayRef<char> getBytes(ElementsAttr value);

/// The elements of a dense f32 constant, in place; empty for any other value.
ArrayRef<float> viewFloats(Value value);

/// The real values of a dense constant of any float, integer or quantized
/// type, from element `first` on.
void readFloats(ConstOp constant, size_t first, MutableArrayRef<float> out);
std::vector<float> getFloats(ConstOp constant);

/// The stored values of a dense integer, boolean or quantized constant.
std::optional<SmallVector<int64_t>> getInts(Value value);

//===----------------------------------------------------------------------===//
// Making
//===----------------------------------------------------------------------===//

/// Wraps bytes without copying them, as the value of a constant of `type`.
ElementsAttr wrapBlob(RankedTensorType type, AsmResourceBlob blob);

/// A constant whose `getByteSize(type)` bytes `fill` writes in place.
ConstOp createConstant(OpBuilder &builder, Location loc, RankedTensorType type,
                       function_ref<void(MutableArrayRef<char>)> fill);
ConstOp createConstant(OpBuilder &builder, Location loc, RankedTensorType type,
                       ArrayRef<char> bytes);
ConstOp createFloatConstant(OpBuilder &builder, Location loc,
                            ArrayRef<int64_t> shape, ArrayRef<float> values);
/// An i32 vector, or with `shape` a tensor of that shape.
ConstOp createIntConstant(OpBuilder &builder, Location loc,
                          ArrayRef<int64_t> values,
                          std::optional<ArrayRef<int64_t>> shape = {});

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_CONSTANTS_H

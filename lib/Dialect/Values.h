//===- Values.h - Names and attributes of tensors -------------------------===//

#ifndef LITEFIT_DIALECT_VALUES_H
#define LITEFIT_DIALECT_VALUES_H

#include "Dialect/TFLDialect.h"

namespace litefit::tfl {

/// A tensor's name is its location: a NameLoc, or for an op with several
/// results a FusedLoc whose metadata is the array of their names. Names need
/// not be unique, and may be empty.
Location getNamedLoc(MLIRContext *context, ArrayRef<StringRef> names);
StringRef getTensorName(Value value);
/// The name of the first tensor at `loc`.
StringRef getTensorName(Location loc);
/// A location for a new tensor, named after `source` and `suffix`.
Location getDerivedLoc(Value source, const Twine &suffix);

/// An op as messages name it: `CONV_2D 'block1/conv'`.
std::string describe(Operation *op);

/// An attribute of one tensor. It is kept among a function's argument
/// attributes, or on the defining op; there, in an array if the op has several
/// results. Setting null removes it.
Attribute getValueAttr(Value value, StringRef name);
void setValueAttr(Value value, StringRef name, Attribute attribute);

template <typename AttrT>
AttrT getValueAttr(Value value, StringRef name) {
  return dyn_cast_if_present<AttrT>(getValueAttr(value, name));
}

//===----------------------------------------------------------------------===//
// Entry points. They are the public functions; the first is subgraph 0.
//===----------------------------------------------------------------------===//

/// On a function: the key of its signature.
inline constexpr StringLiteral signatureAttrName = "tfl.signature";
/// On an argument or result: its name in the signature.
inline constexpr StringLiteral signatureNameAttrName = "tfl.signature_name";
/// On a result: the name of its tensor, which outlives the op that made it.
inline constexpr StringLiteral outputNameAttrName = "tfl.output_name";

SmallVector<func::FuncOp> getEntryPoints(ModuleOp module);
StringRef getSignatureKey(func::FuncOp function);
/// The name in the signature, or else the tensor's.
StringRef getInputName(func::FuncOp function, unsigned index);
StringRef getOutputName(func::FuncOp function, unsigned index);

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_VALUES_H

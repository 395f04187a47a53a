//===- TFLDialect.h - The tfl dialect, without its ops --------------------===//
//
// Ops are in Ops/, a header for each family. Most passes need only CoreOps.h.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_DIALECT_TFLDIALECT_H
#define LITEFIT_DIALECT_TFLDIALECT_H

#include "Dialect/OpSpec.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace litefit {
using namespace mlir;
} // namespace litefit

namespace litefit::tfl {
class BlobStore;

/// Whether `attribute` is one of these strings.
bool isOneOf(Attribute attribute, ArrayRef<StringRef> names);
} // namespace litefit::tfl

#include "Dialect/BuiltinOpInterface.h.inc"
#include "Dialect/TFLDialect.h.inc"
#include "Dialect/TFLEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "Dialect/TFLAttributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "Dialect/TFLTypes.h.inc"

namespace litefit::tfl {

/// Null unless `op` is a builtin operator.
const OpSpec *getSpec(Operation *op);

/// The name that users know an op by: "CONV_2D", or a custom op's own.
StringRef getOperatorName(Operation *op);

/// Whether `op` is an operator in the file, unlike constants and terminators.
bool isOperator(Operation *op);

/// Null if `op` has none, or it is absent.
Value getWeights(Operation *op);
Value getBias(Operation *op);

/// "NONE" if the op has none or can't have one.
StringRef getFusedActivation(Operation *op);
bool canFuseActivation(Operation *op);
inline constexpr StringLiteral fusedActivationAttrName =
    "fused_activation_function";

/// The lowest op version that is right for a builtin operator as it stands.
int getRequiredVersion(BuiltinOpInterface op);

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_TFLDIALECT_H

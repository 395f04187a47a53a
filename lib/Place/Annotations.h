//===- Annotations.h - What the placement passes leave in the IR ----------===//

#ifndef LITEFIT_PLACE_ANNOTATIONS_H
#define LITEFIT_PLACE_ANNOTATIONS_H

#include "Dialect/TFLDialect.h"
#include "Targets/Platform.h"
#include "llvm/ADT/MapVector.h"

namespace litefit::place {

/// On ops, calls and outlined functions. A device that an op has before
/// `--tfl-target-annotation` runs pins it there.
inline constexpr StringLiteral deviceAttrName = "tac.device";
inline constexpr StringLiteral inferenceTypeAttrName = "tac.inference_type";
inline constexpr StringLiteral pinnedAttrName = "tac.pinned";
/// On an outlined function, its alternatives and its calls.
inline constexpr StringLiteral interfaceAttrName = "tac.interface_name";
inline constexpr StringLiteral costAttrName = "tac.cost";
/// On the module: the last `device-specs`, for the passes that follow.
inline constexpr StringLiteral targetsAttrName = "tac.targets";

enum class InferenceType { Float, Int8, UInt8, Int16, Hybrid };

StringRef stringify(InferenceType type);
/// By the op's types as they stand.
InferenceType getInferenceType(Operation *op);

/// Empty if `op` has no such string attribute.
StringRef getAnnotation(Operation *op, StringRef name);
void annotate(Operation *op, StringRef device, StringRef inferenceType);
void copyAnnotations(Operation *from, Operation *to);
/// Emits an error if `op` lacks its device or its inference type.
LogicalResult verifyAnnotated(Operation *op);
/// `func_3_XNNPACK_FLOAT`.
std::string getAlternativeName(StringRef interface, StringRef device,
                               StringRef inferenceType);

/// The functions of each interface, in the module's order: the original first.
using Interfaces = llvm::MapVector<StringRef, SmallVector<func::FuncOp>>;
Interfaces getInterfaces(ModuleOp module);
/// The functions that are subgraphs of the model, and not outlined from one.
SmallVector<func::FuncOp> getSubgraphs(ModuleOp module);

/// A constant, an absent operand, or a constant's conversion.
bool isConstant(Operation *op);
bool isConstant(Value value);
/// A QUANTIZE from f32 or a DEQUANTIZE to it, of a tensor that varies.
bool isConversion(Operation *op);
/// An operator that is neither, and so has a device of its own to choose.
bool doesWork(Operation *op);
/// A conversion of an outlined function's argument or into its result, which
/// belongs to the edge and not to the function.
bool isBoundaryConversion(Operation *op);

/// Clones the ops that make constant `value`, unless `copies` has them.
void copyConstant(Value value, OpBuilder &builder, IRMapping &copies);

/// The devices of `specs`, or else those that the module remembers, with any
/// built-in one that an outlined function names. Remembers `specs`.
FailureOr<Platform> loadPlatform(ModuleOp module, ArrayRef<std::string> specs);

} // namespace litefit::place

#endif // LITEFIT_PLACE_ANNOTATIONS_H

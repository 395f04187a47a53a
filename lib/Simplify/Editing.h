//===- Editing.h - Small questions and edits that rewrites share ----------===//

#ifndef LITEFIT_SIMPLIFY_EDITING_H
#define LITEFIT_SIMPLIFY_EDITING_H

#include "Dialect/Constants.h"
#include "mlir/IR/PatternMatch.h"

namespace litefit {

/// The dimensions of `value`, some of which may be dynamic. Empty if the rank
/// is unknown or 0, which old files don't tell apart.
ArrayRef<int64_t> getDims(Value value);
/// As `getDims`, but empty unless all are static.
ArrayRef<int64_t> getStaticDims(Value value);

/// The element of an f32 constant that has just one.
std::optional<float> getScalar(Value value);
/// Whether `operand` surely broadcasts to `other` without enlarging it.
bool broadcastsInto(Value operand, Value other);
/// The permutation of a TRANSPOSE, if it is constant and valid.
std::optional<SmallVector<int64_t>> getPermutation(Operation *op);
SmallVector<int64_t> permute(ArrayRef<int64_t> values,
                             ArrayRef<int64_t> permutation);
SmallVector<int64_t> invert(ArrayRef<int64_t> permutation);

bool hasFlow(Operation *op, tfl::DataFlow flow);
bool haveSameElements(Value some, Value other);
/// False for an op whose meaning is not all in its types and operands: one
/// that reads a variable tensor, or has parameters that no type could hold.
bool isRewritable(Operation *op);

/// At most one dimension of `shape` may be dynamic.
Value createReshape(OpBuilder &builder, Location loc, Value input,
                    ArrayRef<int64_t> shape);
Value createTranspose(OpBuilder &builder, Location loc, Value input,
                      ArrayRef<int64_t> permutation);
/// An op with its default options.
template <typename Op>
Op createOp(OpBuilder &builder, Location loc, Type type, ValueRange operands) {
  return Op::create(builder, loc, TypeRange(type), operands);
}

/// `type` with what `known` adds to its shape, unless the two disagree.
Type getSharperType(Type type, Type known);
void sharpenShape(Value value, Type known);

/// Replaces `op` by `result`, which now computes what `op` did and so takes
/// its name, and the annotations that it has none of.
void replaceAndRename(RewriterBase &rewriter, Operation *op, Value result);

/// Adds `suffix` to the name of each result.
void addToNames(Operation *op, const Twine &suffix);

/// Makes the type of `function` that of its body.
void updateFunctionType(func::FuncOp function);
/// Ends a pass. Updates function types, and copies each result that has come to
/// share its tensor where the runtime can't have that. In Outputs.cpp.
void finishEditing(ModuleOp module);

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_EDITING_H

//===- Folding.h - Computes ops ahead of time, in the interpreter ---------===//

#ifndef LITEFIT_SIMPLIFY_FOLDING_H
#define LITEFIT_SIMPLIFY_FOLDING_H

#include "Simplify/ModelFacts.h"
#include "mlir/IR/PatternMatch.h"

namespace litefit {

class Tensor;

/// Replaces `op` by constants, if its operands decide its results and there is
/// room for them. Operands that are then unused go too.
LogicalResult foldOp(Operation *op, RewriterBase &rewriter, ModelFacts &facts);

/// Makes the results of `op` static if its operands' shapes decide them.
void inferShapes(Operation *op);

/// A constant with the shape and elements of `tensor`, stored as `element`.
/// Null if that type can't hold them.
Value materialize(OpBuilder &builder, Location loc, const Tensor &tensor,
                  Type element);

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_FOLDING_H

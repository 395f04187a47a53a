//===- Layouts.h - Ops that can work on transposed operands ---------------===//

#ifndef LITEFIT_SIMPLIFY_LAYOUTS_H
#define LITEFIT_SIMPLIFY_LAYOUTS_H

#include "Dialect/TFLDialect.h"

namespace litefit {

/// Axis `i` of a transposed tensor is axis `order[i]` of the original.
using Order = SmallVector<int64_t>;

/// An op that gives transposed results from transposed operands, once its axes
/// and amounts are adjusted.
class LayoutFreeOp {
public:
  static std::optional<LayoutFreeOp> match(Operation *op);

  Operation *getOperation() const { return op; }
  size_t getRank() const { return rank; }
  /// The operands to transpose. Those of a lower rank are broadcast.
  SmallVector<OpOperand *> getData() const;

  /// The order of the results, which is shorter if the op drops axes.
  Order getResultOrder(ArrayRef<int64_t> order) const;
  /// Adjusts all but the data, for data transposed by `order`.
  void transpose(ArrayRef<int64_t> order) const;

private:
  Operation *op;
  size_t rank;
  /// The data is operands `first` to `last`.
  unsigned first = 0, last = 0;
  /// The operand that holds axes, if any.
  std::optional<unsigned> axesOperand;
  /// The operands with one row for each axis.
  SmallVector<unsigned, 2> tables;
  SmallVector<int64_t> axes;
};

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_LAYOUTS_H

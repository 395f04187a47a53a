//===- Loops.h - What a WHILE depends on, and how often it runs -----------===//

#ifndef LITEFIT_SIMPLIFY_LOOPS_H
#define LITEFIT_SIMPLIFY_LOOPS_H

#include "Dialect/TFLDialect.h"
#include "llvm/ADT/BitVector.h"

namespace litefit {

/// A WHILE's operands and functions.
struct Loop {
  ValueRange initial;
  func::FuncOp condition;
  func::FuncOp body;

  /// Whether the body passes this carried value on unchanged.
  bool isInvariant(unsigned index) const;

  /// Adds to `needed` the carried values that the needed ones, and `roots` in
  /// the body, are computed from. Returns the body's ops that take part.
  DenseSet<Operation *> addDependencies(llvm::BitVector &needed,
                                        ArrayRef<Operation *> roots = {}) const;

  /// How often the body runs, if constants decide that; any count past `limit`
  /// is given as `limit + 1`.
  std::optional<int64_t> countTrips(int64_t limit) const;
};

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_LOOPS_H

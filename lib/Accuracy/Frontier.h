//===- Frontier.h - Many samples, moving through a function together ------===//

#ifndef LITEFIT_ACCURACY_FRONTIER_H
#define LITEFIT_ACCURACY_FRONTIER_H

#include "Evaluate/Samples.h"

#include "Dialect/TFLDialect.h"

namespace litefit {

/// Holds what is live at one point of a function, for as many samples as fit in
/// a fixed budget. Ops that it has not passed yet may be changed.
///
/// A float value that is to become integer is clamped to its range: what was
/// clipped on purpose is no error that later layers should make up for.
class Frontier {
public:
  /// Starts before the first op, with the samples of `signature`.
  Frontier(func::FuncOp function, const Samples &samples, unsigned signature);

  /// The ops whose operands a frontier can compute: those that depend on no
  /// control flow, state or op without a kernel.
  static DenseSet<Operation *> findReachableOps(func::FuncOp function);

  /// Runs all ops before `op`. Samples that no longer fit are given up.
  void advanceTo(Operation *op);

  size_t size() const { return states.size(); }
  void truncate(size_t count) { states.resize(std::min(count, size())); }

  /// False if `value` is not computed yet, or could not be.
  Tensor lookup(size_t sample, Value value) const {
    return states[sample].values.lookup(value);
  }

private:
  struct State {
    DenseMap<Value, Tensor> values;
    /// Keeps the arguments' elements alive.
    data::Sample storage;

    size_t countBytes() const;
  };

  Operation *next;
  /// How many operands of the ops from `next` on read each value.
  DenseMap<Value, size_t> usesLeft;
  std::vector<State> states;
};

} // namespace litefit

#endif // LITEFIT_ACCURACY_FRONTIER_H

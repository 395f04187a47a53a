//===- ActivationCache.h - Samples that pass a function together ----------===//

#ifndef LITEFIT_ACCURACY_ACTIVATIONCACHE_H
#define LITEFIT_ACCURACY_ACTIVATIONCACHE_H

#include "Dialect/TFLDialect.h"
#include "Evaluate/Samples.h"
#include "Interpreter/OpRunner.h"

namespace litefit {

/// Looks through the DEQUANTIZE that weights gain when they are rounded.
Value getStored(Value value);
/// Whether `value` is absent or a constant, be it behind such a DEQUANTIZE.
bool isStatic(Value value);
/// A runner that takes all such operands as constants.
llvm::Expected<OpRunner> prepareRunner(Operation *op, bool roundResults = true);

/// Holds what is live at one point of a function, for as many samples as fit.
/// Ops that it has not passed yet may be changed. Where tensors are large it
/// holds few samples, and the others catch up once there is room.
///
/// A float value that is to become integer is clamped to its range: what was
/// clipped on purpose is no error that later layers should make up for.
class ActivationCache {
public:
  /// Starts before the first op, with none of the samples of `signature` yet.
  /// Images are followed by variations of them, up to `withVariations` in all.
  ActivationCache(func::FuncOp function, const Samples &samples,
                  unsigned signature, size_t withVariations = 0);
  ~ActivationCache();

  /// The ops whose operands a cache can compute: those that depend on no
  /// control flow, state or op without a kernel.
  static DenseSet<Operation *> findReachableOps(func::FuncOp function);

  /// What one sample takes at most, by the declared shapes, from here until
  /// `op` has run.
  size_t predictBytes(Operation *op) const;
  /// What one sample takes now.
  size_t getBytes() const;

  /// Drops the last samples, or runs new ones up to here while there are any.
  void resize(size_t count);
  size_t countAll() const { return total; }
  size_t size() const { return states.size(); }

  /// Runs all ops before `op`.
  void advanceTo(Operation *op);

  /// False if `value` is not computed yet, or could not be.
  Tensor lookup(size_t sample, Value value) const {
    return states[sample].values.lookup(value);
  }

private:
  struct State {
    DenseMap<Value, Tensor> values;
    /// Keeps the arguments' elements alive.
    data::Sample storage;
  };
  struct Step;

  bool start(size_t number, State &state) const;
  void releaseInputs(State &state);

  func::FuncOp function;
  Samples samples;
  /// Of the samples of the signature, in the order in which they start.
  std::vector<uint32_t> positions;
  /// Of those and their variations.
  size_t started = 0, total;
  Operation *next;
  /// How many operands of the ops from `next` on read each value.
  DenseMap<Value, size_t> usesLeft;
  /// By the declared shapes, before `next`.
  size_t liveBytes = 0;
  /// The ops that have been passed, for as long as samples wait.
  std::vector<Step> steps;
  std::vector<State> states;
};

} // namespace litefit

#endif // LITEFIT_ACCURACY_ACTIVATIONCACHE_H

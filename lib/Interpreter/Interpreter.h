//===- Interpreter.h - Runs the functions of a module ---------------------===//
//
// A `Program` is a module planned once. Each thread runs it through a `Session`
// of its own. Quantized values go in, come out and are observed as dequantized
// floats.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_INTERPRETER_INTERPRETER_H
#define LITEFIT_INTERPRETER_INTERPRETER_H

#include "Interpreter/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace litefit {

struct ModulePlan;

/// A value that the observer is to see: any argument or result, in any
/// function. A variable tensor is seen again each time an op updates it.
struct Probe {
  mlir::Value value;
  /// Instead of `value`, this intermediate of the op that defines it.
  std::optional<unsigned> intermediate = std::nullopt;
};

/// Called each time a probed value is computed, after it is rounded to its type
/// and while it is in cache. `probe` indexes `ProgramOptions::probes`.
using Observer = llvm::function_ref<void(unsigned probe, const Tensor &)>;

struct ProgramOptions {
  std::vector<Probe> probes;
  /// Lets observers overwrite the elements that they see, which all users of
  /// the value then read. It costs a copy of probed arguments and views.
  bool observersWrite = false;
  /// One run fails after this many loop iterations and calls in all.
  int64_t maxIterations = 100'000;
};

/// An op that was reached but can't be run. Its results, and all that depends
/// on them, stay uncomputed and unobserved.
struct SkippedOp {
  mlir::Operation *op;
  std::string reason;
};

/// Constants, packed weights, kernels and the memory plan, shared by all
/// threads. No op may be changed or erased while the program still runs, but
/// discardable attributes may be set between runs.
class Program {
public:
  /// Plans the functions of `root`, if it is a module; or, if it is a function,
  /// that one and those that it calls.
  static llvm::Expected<std::unique_ptr<Program>>
  create(mlir::Operation *root, ProgramOptions options = {});
  ~Program();

  /// Whether a run may leave something behind for the next.
  bool hasResourceVariables() const;
  bool hasVariableTensors() const;

  /// The ops that runs so far have skipped, in a fixed order.
  std::vector<SkippedOp> getSkippedOps() const;

private:
  friend class Session;
  explicit Program(std::unique_ptr<ModulePlan> plan);
  std::unique_ptr<ModulePlan> plan;
};

/// The memory and the model's state for one thread.
class Session {
public:
  explicit Session(const Program &program);
  Session(Session &&);
  ~Session();

  /// The results are views that last until the next run; an uncomputed one is
  /// false. `arguments` are only read, and a false one counts as uncomputed.
  llvm::Expected<llvm::ArrayRef<Tensor>> run(mlir::func::FuncOp function,
                                             llvm::ArrayRef<Tensor> arguments,
                                             Observer observer = nullptr);

  /// Forgets resource variables, and lets CALL_ONCE initialize them again.
  void resetResourceVariables();
  /// Zeroes variable tensors, such as the state of a fused LSTM.
  void resetVariableTensors();

private:
  class Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_INTERPRETER_H

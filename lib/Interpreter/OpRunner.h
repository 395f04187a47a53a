//===- OpRunner.h - Runs one op alone -------------------------------------===//

#ifndef LITEFIT_INTERPRETER_OPRUNNER_H
#define LITEFIT_INTERPRETER_OPRUNNER_H

#include "Interpreter/Tensor.h"

#include "mlir/IR/Operation.h"

namespace litefit {

struct OpRunnerOptions {
  /// By operand number, elements to use as that operand's constant. False and
  /// missing entries leave the operand as it is. Views must outlive the runner.
  llvm::SmallVector<Tensor> constants;
  /// Whether results are rounded to their declared types.
  bool roundResults = true;
  /// A run fails, before it allocates, if the results together are larger.
  int64_t maxResultElements = maxTensorBytes;
};

/// An op prepared once, to be run on many inputs from any number of threads.
/// The op must stay as it is meanwhile; it need not be in a block.
class OpRunner {
public:
  /// Whether `op` has a kernel that needs neither other functions nor state.
  static bool canRun(mlir::Operation *op);

  static llvm::Expected<OpRunner> create(mlir::Operation *op,
                                         OpRunnerOptions options = {});
  OpRunner(OpRunner &&);
  ~OpRunner();

  /// `operands` go by operand number. Entries for constant and absent operands
  /// are ignored, and may be left off the end. The results own their elements.
  llvm::Expected<llvm::SmallVector<Tensor, 1>>
  run(llvm::ArrayRef<Tensor> operands = {}) const;

  /// The shapes of the results for operands of their declared, static shapes.
  /// Fails if they depend on elements that are not constant.
  llvm::Expected<llvm::SmallVector<Shape, 1>> inferResultShapes() const;

private:
  struct Impl;
  explicit OpRunner(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_OPRUNNER_H

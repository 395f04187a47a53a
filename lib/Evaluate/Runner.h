//===- Runner.h - Runs a module on samples --------------------------------===//

#ifndef LITEFIT_EVALUATE_RUNNER_H
#define LITEFIT_EVALUATE_RUNNER_H

#include "Evaluate/Samples.h"
#include "Interpreter/Interpreter.h"

namespace litefit {

/// A module planned once, with a session for each worker. It need not be the
/// module that the samples were opened for: signatures and inputs are matched
/// by name, or else by position.
class Runner {
public:
  static mlir::FailureOr<Runner> create(mlir::ModuleOp module,
                                        const Samples &samples,
                                        ProgramOptions options = {});

  /// To be called from `samples.forEach`, with its arguments. The results last
  /// until this worker's next run.
  llvm::Expected<llvm::ArrayRef<Tensor>> run(const Samples &samples,
                                             size_t position, unsigned worker,
                                             Observer observer = nullptr);

  /// The function that serves the samples of `signature`.
  mlir::func::FuncOp getFunction(unsigned signature) const {
    return entries[signature].function;
  }
  /// The names of that function's results.
  llvm::ArrayRef<std::string> getOutputNames(unsigned signature) const {
    return entries[signature].outputNames;
  }

  const Program &getProgram() const { return *program; }

private:
  struct Entry {
    mlir::func::FuncOp function;
    /// For each argument, its place in a sample.
    llvm::SmallVector<unsigned> inputs;
    std::vector<std::string> outputNames;
  };

  struct Worker {
    Session session;
    /// A result may be a view of an input.
    SampleInputs inputs;
  };

  std::unique_ptr<Program> program;
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<Entry> entries;
};

} // namespace litefit

#endif // LITEFIT_EVALUATE_RUNNER_H

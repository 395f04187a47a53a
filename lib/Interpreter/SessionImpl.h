//===- SessionImpl.h - What the parts of a session share ------------------===//

#ifndef LITEFIT_INTERPRETER_SESSIONIMPL_H
#define LITEFIT_INTERPRETER_SESSIONIMPL_H

#include "Interpreter/Frame.h"

namespace litefit {

class Session::Impl {
public:
  explicit Impl(const ModulePlan &module)
      : module(module), frames(module.functions.size()),
        resources(module.resourceCount) {}

  llvm::Expected<ArrayRef<Tensor>>
  run(func::FuncOp function, ArrayRef<Tensor> arguments, Observer observer);

  void resetResources();
  void resetVariables() { ++variableEpoch; }

private:
  class Call;

  struct Resource {
    /// False if what was assigned is uncomputed.
    std::optional<Tensor> value;
    Buffer buffer;
  };

  Frame &getFrame(unsigned function);
  llvm::Error reserve(Buffer &buffer, size_t bytes);
  /// Makes `target` a tensor in `buffer` of the kind and shape of `like`.
  llvm::Error place(Tensor &target, const Tensor &like, Buffer &buffer);
  llvm::Error copy(Tensor &target, const Tensor &source, Buffer &buffer);

  void show(const Frame &frame, unsigned slot) const;
  /// Rounds a value that was just written, and shows it.
  void finish(const Frame &frame, unsigned slot) const;
  llvm::Error define(Frame &frame, unsigned slot, const Tensor &source);
  llvm::Error defineResults(Frame &frame, const Step &step,
                            ArrayRef<Tensor> sources);
  llvm::Error leaveUncomputed(Frame &frame, const Step &step);
  llvm::Error skip(Frame &frame, const Step &step, StringRef reason);
  /// Names the op in `error`, or skips the op if it is only unsupported.
  llvm::Error fail(Frame &frame, const Step &step, llvm::Error error);

  llvm::Error enter(Frame &frame, ArrayRef<Tensor> arguments);
  llvm::Error runStep(Frame &frame, const Step &step);
  llvm::Error runKernel(Frame &frame, const Step &step);

  // In Variables.cpp.
  llvm::Error runVariable(Frame &frame, const Step &step);
  llvm::Error accessResource(Frame &frame, const Step &step);

  // In ControlFlow.cpp.
  /// The results last until the callee is called again.
  llvm::Expected<ArrayRef<Tensor>> call(const Step &step, unsigned callee,
                                        ArrayRef<Tensor> arguments);
  llvm::Error runCall(Frame &frame, const Step &step, unsigned callee,
                      ArrayRef<unsigned> operands);
  llvm::Error runCallOnce(const Step &step);
  llvm::Error runIf(Frame &frame, const Step &step);
  llvm::Error runWhile(Frame &frame, const Step &step);
  llvm::Error carry(MutableArrayRef<Tensor> carried, ArrayRef<Tensor> next,
                    MutableArrayRef<Buffer> buffers);

  const ModulePlan &module;
  std::vector<std::unique_ptr<Frame>> frames;
  std::vector<Resource> resources;
  Buffer scratch;
  size_t reservedBytes = 0;
  uint64_t resourceEpoch = 1, variableEpoch = 1;

  Observer observer;
  int64_t callsLeft = 0, depth = 0;
  /// Of this run: a hash of its inputs, and how often each op with seeds has
  /// drawn. Those without count together, under null.
  uint64_t inputsHash = 0;
  DenseMap<Operation *, uint64_t> draws;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_SESSIONIMPL_H

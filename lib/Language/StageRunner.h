//===- StageRunner.h - Runs one stage on many tokens ----------------------===//

#ifndef LITEFIT_LANGUAGE_STAGERUNNER_H
#define LITEFIT_LANGUAGE_STAGERUNNER_H

#include "Language/Stages.h"

namespace litefit {

/// Tokens on their way through the stages.
struct Batch {
  struct Span {
    Sequence *sequence;
    size_t first, count;
  };

  /// Some of the tokens of a batch with one span, in place. What it holds must
  /// be by token.
  Batch slice(size_t first, size_t count) const;

  SmallVector<Span, 1> spans;
  /// The inputs of the next stage, each with the elements of all calls in turn.
  SmallVector<Tensor, 2> held;
};

/// A copy of a stage as it is now, for any number of workers.
class StageRunner {
public:
  static llvm::Expected<StageRunner> create(const Stage &stage);
  StageRunner(StageRunner &&);
  ~StageRunner();

  /// Copies the layers again, once their weights have changed.
  llvm::Error reloadLayers();

  /// May give a layer another input, and change its result.
  struct Hooks {
    function_ref<llvm::Error(unsigned layer, Tensor &input)> before;
    function_ref<void(unsigned layer, const Tensor &result)> after;
  };
  /// Replaces what `batch` holds by the stage's outputs, and updates the caches
  /// of its sequences.
  llvm::Error run(Batch &batch, unsigned worker, Hooks hooks = {}) const;
  /// Likewise, and frees those caches, for a batch of whole sequences.
  llvm::Error finish(Batch &batch, unsigned worker, Hooks hooks = {}) const;

private:
  class Function;
  explicit StageRunner(const Stage &stage);
  llvm::Error runCall(Batch::Span span, size_t call, ArrayRef<Tensor> given,
                      ArrayRef<Tensor> outputs, unsigned worker) const;

  const Stage &stage;
  std::vector<std::unique_ptr<Function>> layers;
  /// From the stage's inputs and the layers' results to `made`, then to caches.
  std::unique_ptr<Function> rest;
  /// The outputs that are not also inputs, by number.
  SmallVector<unsigned, 2> made;
};

/// What one model has computed of some windows, between two of its stages.
struct Activations {
  /// Each window is a batch, from token `first` on.
  explicit Activations(ArrayRef<Tokens> windows, size_t first = 0);
  Activations(const Activations &) = delete;

  /// Takes all batches through a stage.
  llvm::Error advance(const StageRunner &runner, StageRunner::Hooks hooks = {});

  std::vector<Sequence> sequences;
  std::vector<Batch> batches;
};

/// As parallelFor, with the error of the lowest index that has one.
llvm::Error
parallelForEach(size_t count,
                function_ref<llvm::Error(size_t index, unsigned worker)> body);

} // namespace litefit

#endif // LITEFIT_LANGUAGE_STAGERUNNER_H

//===- MeasureQuality.cpp - Runs two language models on one text ----------===//

#include "Dialect/Quantized.h"
#include "Language/Quality.h"
#include "Language/StageRunner.h"
#include "Support/Parallel.h"
#include "Support/Progress.h"

using namespace litefit;
using llvm::Error;
using llvm::Expected;

/// These bound the activations and the logits that are held.
static constexpr size_t windowsAtOnce = 16, tokensAtHead = 64;

/// Runs the last stage of two models on the tokens that `candidate` has.
static Expected<Quality> compareLogits(const StageRunner &referenceHead,
                                       const Batch &reference,
                                       const StageRunner &candidateHead,
                                       const Batch &candidate,
                                       unsigned worker) {
  auto [sequence, start, length] = candidate.spans.front();
  Quality quality;
  // No token follows the last.
  for (size_t first = start, end = start + length - 1; first < end;
       first += tokensAtHead) {
    size_t count = std::min(tokensAtHead, end - first);
    Batch expected = reference.slice(first, count);
    Batch actual = candidate.slice(first, count);
    if (Error error = referenceHead.run(expected, worker))
      return error;
    if (Error error = candidateHead.run(actual, worker))
      return error;
    quality.add(expected.held[0], actual.held[0],
                ArrayRef(sequence->tokens).slice(first + 1, count));
  }
  return quality;
}

/// Each signature then has scales of its own, so `prefill` can't stand in for
/// `decode`.
static bool hasIntegerActivations(const LanguageModel &model) {
  return model.getDecode()
      .function
      ->walk([](tfl::FullyConnectedOp op) {
        return tfl::getQuantizedType(op.getInput()) ? WalkResult::interrupt()
                                                    : WalkResult::advance();
      })
      .wasInterrupted();
}

namespace {
/// One of two models, on its way to its last stage.
struct Reader {
  Reader(const LanguageModel &model, size_t length, size_t prompt);
  Error read(ArrayRef<Tokens> windows, Progress &progress);

  const LanguageModel &model;
  /// The tokens that go through all of `prefill`, and so get no logits.
  size_t prompt;
  std::vector<Stage> stages;
  std::optional<Activations> activations;

private:
  Error readPrompts();
};
} // namespace

Reader::Reader(const LanguageModel &model, size_t length, size_t scoredFrom)
    : model(model), prompt(scoredFrom) {
  const Signature *prefill = model.getPrefill();
  if (prefill && length % prefill->length == 0 && !hasIntegerActivations(model))
    stages = planStages(model, /*usesPrefill=*/true);
  if (stages.size() > 1)
    prompt = 0;
  else
    stages = planStages(model, /*usesPrefill=*/false);
}

Error Reader::readPrompts() {
  std::vector<Sequence> &sequences = activations->sequences;
  const Signature *prefill = model.getPrefill();
  // What a prefill writes past the prompt is masked, and then overwritten.
  const Signature &signature =
      prefill && llvm::alignTo(prompt, prefill->length) <=
                     sequences.front().tokens.size()
          ? *prefill
          : model.getDecode();
  auto program = Program::create(signature.function);
  if (!program)
    return program.takeError();
  return parallelForEach(
      sequences.size(), [&](size_t index, unsigned) -> Error {
        Session session(**program);
        for (size_t position = 0; position < prompt;
             position += signature.length)
          if (Error error = signature.run(session, sequences[index], position))
            return error;
        return Error::success();
      });
}

Error Reader::read(ArrayRef<Tokens> windows, Progress &progress) {
  activations.emplace(windows, prompt);
  if (Error error = prompt ? readPrompts() : Error::success())
    return error;
  for (const Stage &stage : ArrayRef(stages).drop_back()) {
    Expected<StageRunner> runner = StageRunner::create(stage);
    if (!runner)
      return runner.takeError();
    if (Error error = activations->advance(*runner))
      return error;
    progress.advance(windows.size());
  }
  return Error::success();
}

Expected<Quality> litefit::measureQuality(const LanguageModel &reference,
                                          const LanguageModel &candidate,
                                          const Windows &windows) {
  // An integer `decode` has no range for a first token, which it never reads.
  size_t length = windows.front().size(), prompt = 0;
  for (const LanguageModel *model : {&reference, &candidate})
    if (const Signature *prefill = model->getPrefill();
        prefill && prefill->length <= length && hasIntegerActivations(*model))
      prompt = std::min<size_t>(prefill->length, length / 2);
  Reader first(reference, length, prompt), second(candidate, length, prompt);
  Expected<StageRunner> firstHead = StageRunner::create(first.stages.back());
  if (!firstHead)
    return firstHead.takeError();
  Expected<StageRunner> secondHead = StageRunner::create(second.stages.back());
  if (!secondHead)
    return secondHead.takeError();

  Progress progress("Measuring", windows.size() * (first.stages.size() +
                                                   second.stages.size() - 1));
  Quality total;
  for (ArrayRef<Tokens> left = windows; !left.empty();) {
    // A prompt fills all the caches of its window at once.
    ArrayRef<Tokens> some = left.take_front(
        prompt ? std::min<size_t>(getWorkerCount(), windowsAtOnce)
               : windowsAtOnce);
    left = left.drop_front(some.size());
    for (Reader *reader : {&first, &second})
      if (Error error = reader->read(some, progress))
        return error;
    std::vector<Quality> parts(some.size());
    if (Error error = parallelForEach(some.size(), [&](size_t index,
                                                       unsigned worker) {
          progress.advance();
          return compareLogits(*firstHead, first.activations->batches[index],
                               *secondHead,
                               second.activations->batches[index].slice(
                                   prompt, length - prompt),
                               worker)
              .moveInto(parts[index]);
        }))
      return error;
    for (const Quality &part : parts)
      total.merge(part);
  }
  return total;
}

//===- Samples.cpp - A selection of the user's samples --------------------===//

#include "Evaluate/Samples.h"

#include "Dialect/Ops/ControlOps.h"
#include "Dialect/Ops/CoreOps.h"
#include "Evaluate/Signatures.h"
#include "Interpreter/Encoding.h"
#include "Support/Parallel.h"
#include "Support/Progress.h"

#include <atomic>
#include <map>
#include <mutex>

using namespace litefit;

/// Decoded images are kept up to this size, for the steps that reread them.
static constexpr size_t maxCachedBytes = size_t(96) << 20;

struct Samples::Source {
  Source(data::Dataset dataset, std::vector<data::SignatureSpec> signatures)
      : dataset(std::move(dataset)), signatures(std::move(signatures)) {}

  llvm::Expected<data::Sample> read(Entry entry);

  data::Dataset dataset;
  std::vector<data::SignatureSpec> signatures;
  /// The tensor type that decodes each input of each signature.
  std::vector<SmallVector<Type>> types;
  LocationAttr location;
  StateMode state = StateMode::Auto;
  bool isSequence = false;

  std::mutex mutex;
  std::map<std::pair<unsigned, size_t>, data::Sample> cache;
  size_t cachedBytes = 0;
};

llvm::Expected<data::Sample> Samples::Source::read(Entry entry) {
  std::pair key(entry.signature, entry.index);
  {
    std::lock_guard lock(mutex);
    if (auto found = cache.find(key); found != cache.end())
      return found->second;
  }
  llvm::Expected<data::Sample> sample =
      dataset.read(entry.signature, entry.index);
  if (!sample || !dataset.isCompressed(entry.signature, entry.index))
    return sample;
  size_t bytes = sizeof(data::Sample);
  for (const data::Tensor &input : sample->inputs)
    bytes += input.bytes.size();
  std::lock_guard lock(mutex);
  if (cachedBytes + bytes <= maxCachedBytes) {
    cachedBytes += bytes;
    cache.try_emplace(key, *sample);
  }
  return sample;
}

static bool carriesState(ModuleOp module, StateMode mode) {
  if (mode == StateMode::Reset)
    return false;
  auto findState = [&](Operation *op) {
    bool carries = isa<tfl::AssignVariableOp>(op) ||
                   (mode == StateMode::Carry && isa<tfl::VariableOp>(op));
    return carries ? WalkResult::interrupt() : WalkResult::advance();
  };
  return module.walk(findState).wasInterrupted();
}

FailureOr<Samples> Samples::open(ModuleOp module,
                                 const SampleOptions &options) {
  auto signatures = describeSignatures(module, options.normalizations);
  if (failed(signatures))
    return failure();
  auto dataset = data::Dataset::open(*signatures, options.data);
  if (!dataset)
    return emitError(module.getLoc(), toString(dataset.takeError()));
  for (const data::Message &message : dataset->getMessages())
    (message.isWarning ? emitWarning(module.getLoc())
                       : emitRemark(module.getLoc()))
        << message.text;

  Samples samples;
  samples.source =
      std::make_shared<Source>(std::move(*dataset), std::move(*signatures));
  Source &source = *samples.source;
  source.location = module.getLoc();
  source.state = options.state;
  for (auto [signature, spec] : llvm::enumerate(source.signatures)) {
    SmallVector<Type> &types = source.types.emplace_back();
    for (const data::InputSpec &input : spec.inputs)
      types.push_back(getSampleType(module.getContext(), input));
    for (size_t index : llvm::seq(source.dataset.size(signature)))
      samples.selection.push_back({unsigned(signature), index});
  }
  // Signatures that share state take turns.
  llvm::sort(samples.selection, [](Entry a, Entry b) {
    return std::pair(a.index, a.signature) < std::pair(b.index, b.signature);
  });
  if (failed(samples.dropBadSamples(options.dropOutliers)))
    return failure();
  source.isSequence = carriesState(module, options.state);
  return samples;
}

Samples Samples::filter(function_ref<bool(size_t, size_t)> keep) const {
  SmallVector<size_t> counts(source->signatures.size()), ranks(counts);
  for (Entry entry : selection)
    ++counts[entry.signature];
  Samples subset;
  subset.source = source;
  for (Entry entry : selection)
    if (keep(ranks[entry.signature]++, counts[entry.signature]))
      subset.selection.push_back(entry);
  return subset;
}

Samples Samples::take(size_t wanted) const {
  return filter([&](size_t rank, size_t count) {
    if (isSequence() || wanted >= count)
      return rank < wanted;
    return rank * wanted % count < wanted;
  });
}

Samples Samples::select(const llvm::BitVector &positions) const {
  size_t position = 0;
  return filter([&](size_t, size_t) { return positions[position++]; });
}

std::pair<Samples, Samples> Samples::split(size_t every) const {
  auto isAside = [&](size_t rank, size_t count) {
    return isSequence() ? rank >= count - count / every
                        : rank % every == every - 1;
  };
  return {
      filter([&](size_t rank, size_t count) { return !isAside(rank, count); }),
      filter(isAside)};
}

bool Samples::isSequence() const { return source->isSequence; }
StateMode Samples::getStateMode() const { return source->state; }
Location Samples::getLoc() const { return source->location; }

ArrayRef<data::SignatureSpec> Samples::getSignatures() const {
  return source->signatures;
}

llvm::Expected<SampleInputs> Samples::read(size_t position) const {
  llvm::Expected<data::Sample> sample = source->read(selection[position]);
  if (!sample)
    return sample.takeError();
  SampleInputs inputs{.storage = std::move(*sample)};
  for (auto [input, type] : llvm::zip_equal(
           inputs.storage.inputs, source->types[getSignature(position)])) {
    llvm::Expected<Tensor> tensor =
        decodeTensor(input.bytes, type, input.shape);
    if (!tensor)
      return tensor.takeError();
    inputs.tensors.push_back(std::move(*tensor));
  }
  return inputs;
}

std::string Samples::getName(size_t position) const {
  auto [signature, index] = selection[position];
  return source->dataset.getName(signature, index);
}

ArrayRef<int64_t> Samples::getLabels(size_t position) const {
  auto [signature, index] = selection[position];
  return source->dataset.getLabels(signature, index);
}

LogicalResult
Samples::forEach(StringRef label,
                 function_ref<llvm::Error(size_t, unsigned)> body) const {
  std::optional<Progress> progress;
  if (!label.empty())
    progress.emplace(label, size());
  std::mutex mutex;
  std::atomic<size_t> firstFailure = size();
  std::string cause;
  auto visit = [&](size_t position, unsigned worker) {
    if (position > firstFailure)
      return;
    if (llvm::Error error = body(position, worker)) {
      std::string text = toString(std::move(error));
      std::lock_guard lock(mutex);
      if (position < firstFailure) {
        firstFailure = position;
        cause = std::move(text);
      }
    }
    if (progress)
      progress->advance();
  };
  if (isSequence())
    for (size_t position : llvm::seq(size()))
      visit(position, 0);
  else
    parallelFor(size(), visit);
  progress.reset();

  if (firstFailure == size())
    return success();
  return emitError(getLoc()) << "on " << getName(firstFailure) << ": " << cause;
}

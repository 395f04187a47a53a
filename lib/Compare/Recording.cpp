//===- Recording.cpp - One model's tensors, kept to meet another's --------===//

#include "Compare/Recording.h"

using namespace litefit;

static constexpr size_t maxSamples = 16;
/// For all the iterations of loops after the first.
static constexpr size_t maxRepeatedBytes = size_t(512) << 20;

size_t litefit::countSamplesWithin(size_t bytes, ArrayRef<TensorPair> pairs,
                                   const Samples &samples) {
  double sampleBytes = 1;
  for (TensorPair pair : pairs) {
    double tensorBytes = sizeof(float);
    if (auto type = dyn_cast<RankedTensorType>(pair.candidate.getType()))
      for (int64_t size : type.getShape())
        tensorBytes *= std::max<int64_t>(size, 1);
    sampleBytes += tensorBytes;
  }
  return std::clamp<size_t>(bytes / sampleBytes, 1,
                            std::min(maxSamples, samples.size()));
}

FailureOr<Recording> Recording::make(ModuleOp reference, ModuleOp candidate,
                                     ArrayRef<TensorPair> pairs,
                                     const Samples &samples) {
  ProgramOptions replaying{.observersWrite = true}, reading;
  for (TensorPair pair : pairs) {
    replaying.probes.push_back({pair.reference});
    reading.probes.push_back({pair.candidate});
  }
  FailureOr<Runner> first = Runner::create(reference, samples, replaying);
  if (failed(first))
    return failure();
  FailureOr<Runner> second = Runner::create(candidate, samples, reading);
  if (failed(second))
    return failure();

  Recording recording;
  recording.samples = samples;
  recording.reference = std::move(*first);
  recording.tensors.resize(samples.size());
  auto record = [&](size_t position, unsigned worker) {
    auto &tensors = recording.tensors[position];
    tensors.resize(pairs.size());
    size_t repeatedBytes = 0;
    auto keep = [&](unsigned pair, const Tensor &tensor) {
      if (!tensors[pair].empty() && (repeatedBytes += tensor.getByteSize()) >
                                        maxRepeatedBytes / samples.size())
        return;
      tensors[pair].push_back(tensor.floats().vec());
    };
    return second->run(samples, position, worker, keep).takeError();
  };
  if (failed(samples.forEach("", record)))
    return failure();
  return recording;
}

static std::vector<float> copyAsFloats(const Tensor &tensor) {
  if (tensor.isFloat())
    return tensor.floats().vec();
  std::vector<float> values(tensor.isInteger() ? tensor.size() : 0);
  for (auto [index, value] : llvm::enumerate(values))
    value = tensor.getInt(index);
  return values;
}

FailureOr<Recording::Outputs>
Recording::replay(function_ref<void(const Event &)> visit, size_t count) {
  Outputs outputs(std::min(count, samples.size()));
  auto run = [&](size_t position, unsigned worker) -> llvm::Error {
    if (position >= outputs.size())
      return llvm::Error::success();
    std::vector<size_t> timesSeen(tensors[position].size());
    auto meet = [&](unsigned pair, const Tensor &tensor) {
      // The models may take other branches, or loop for longer.
      auto &recorded = tensors[position][pair];
      size_t time = timesSeen[pair]++;
      if (time < recorded.size() &&
          recorded[time].size() == size_t(tensor.size()))
        visit({position, pair, tensor.floats(), recorded[time]});
    };
    auto results = reference.run(samples, position, worker, meet);
    if (!results)
      return results.takeError();
    llvm::append_range(outputs[position],
                       llvm::map_range(*results, copyAsFloats));
    return llvm::Error::success();
  };
  if (failed(samples.forEach("", run)))
    return failure();
  return outputs;
}

//===- WeightLosses.cpp - What int4 would cost in each matrix -------------===//
//
// Each layer in turn gets the noise that rounding would add to its results.
// That is followed for a few stages, and measured against the residual stream.
// One run with the noise of all layers gives the divergence that such errors
// cause.
//
//===----------------------------------------------------------------------===//

#include "Language/WeightLosses.h"

#include "Dialect/Constants.h"
#include "Dialect/Ops/IndexingOps.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Language/Quality.h"
#include "Language/StageRunner.h"
#include "Language/WeightUsers.h"
#include "Support/Progress.h"

#include <cmath>
#include <list>
#include <random>

using namespace litefit;
using llvm::Error;
using llvm::Expected;

/// The squared error of a weight in a fitted block, over its block's mean
/// square.
static constexpr float roundingNoise = 0.004;
/// Two blocks of attention and its feed-forward layers.
static constexpr size_t stagesFollowed = 8;

namespace {
/// Noise whose variance is a number for its token times one for its channel.
struct Noise {
  static Noise ofLayer(ArrayRef<float> weights, ArrayRef<float> inputs,
                       size_t width);
  void addTo(MutableArrayRef<float> results, unsigned seed) const;

  std::vector<float> tokens, channels;
};

/// A run with noise in the matrix `source`, or without one in all layers.
struct Trial {
  Trial(const Batch &start, const Tokens &window, Attribute source, size_t end)
      : sequence{window}, batch(start), source(source), end(end) {
    batch.spans = {{&sequence, 0, window.size()}};
  }

  Sequence sequence;
  Batch batch;
  Attribute source;
  /// The stage after which it is measured.
  size_t end;
};
} // namespace

/// As a fit would leave it, which scales the inputs and cancels their means.
/// The first token is like no other, and sets neither.
Noise Noise::ofLayer(ArrayRef<float> weights, ArrayRef<float> inputs,
                     size_t width) {
  size_t count = inputs.size() / width - 1;
  std::vector<double> means(width), spreads(width, 1e-20), sizes(spreads);
  for (auto [index, input] : llvm::enumerate(inputs.drop_front(width)))
    means[index % width] += input / count;
  auto getEnergy = [&](size_t index, size_t column) {
    return (inputs[index] - means[column]) * (inputs[index] - means[column]);
  };
  for (size_t first = width; first < inputs.size(); first += width)
    for (size_t column = 0; column < width; ++column)
      spreads[column] += getEnergy(first + column, column);
  for (size_t first = 0; first < weights.size(); first += width)
    for (size_t column = 0; column < width; ++column)
      sizes[column] += weights[first + column] * weights[first + column];
  std::vector<double> ratios;
  for (auto [spread, size] : llvm::zip_equal(spreads, sizes))
    ratios.push_back(std::clamp(std::sqrt(spread / size), 1e-4, 1e4));

  Noise noise;
  for (size_t first = 0; first < inputs.size(); first += width) {
    double sum = 0;
    for (size_t column = 0; column < width; ++column)
      sum += getEnergy(first + column, column) / ratios[column];
    noise.tokens.push_back(std::sqrt(sum));
  }
  for (size_t first = 0; first < weights.size(); first += width) {
    double sum = 0;
    for (size_t column = 0; column < width; ++column)
      sum += weights[first + column] * weights[first + column] * ratios[column];
    noise.channels.push_back(std::sqrt(roundingNoise * sum / width));
  }
  return noise;
}

void Noise::addTo(MutableArrayRef<float> results, unsigned seed) const {
  std::mt19937 random(seed);
  float *result = results.data();
  for (float token : ArrayRef(tokens).take_front(
           results.size() / std::max<size_t>(channels.size(), 1)))
    for (float channel : channels)
      *result++ += (random() & 1 ? token : -token) * channel;
}

/// The mean over tokens of noise over signal, in the held value that has least:
/// the stream, which errors reach only by being added to it.
static double measureError(const Batch &exact, const Batch &noisy) {
  size_t tokens = exact.spans.front().count;
  double least = INFINITY;
  for (auto [expected, actual] : llvm::zip_equal(exact.held, noisy.held)) {
    size_t width = expected.isFloat() ? expected.size() / tokens : 0;
    double sum = 0;
    for (size_t token : llvm::seq(width ? tokens : 0)) {
      auto [signal, error] =
          sumSquaredError(expected.floats().slice(token * width, width),
                          actual.floats().slice(token * width, width));
      sum += signal > 0 ? error / signal : 0;
    }
    least = sum > 0 ? std::min(least, sum / tokens) : least;
  }
  return std::isfinite(least) ? least : 0;
}

/// A row that is looked up has the error of its weights.
static Error addLookupNoise(Batch &batch) {
  std::mt19937 random;
  for (Tensor &held : batch.held) {
    if (Error error = held.clone().moveInto(held))
      return error;
    if (held.isFloat())
      for (float &value : held.floats())
        value *= 1 + (random() & 1 ? 1 : -1) * std::sqrt(2 * roundingNoise);
  }
  return Error::success();
}

static std::vector<Noise> findNoises(const Stage &stage, const Batch &exact) {
  std::vector<Noise> noises;
  for (const Stage::Layer &layer : stage.layers) {
    Value weights = layer.op->getOperand(1);
    ArrayRef<float> values = tfl::viewFloats(weights);
    noises.push_back(
        values.empty()
            ? Noise()
            : Noise::ofLayer(
                  values, exact.held[layer.input].floats(),
                  cast<ShapedType>(weights.getType()).getDimSize(1)));
  }
  return noises;
}

/// The divergence with noise in layer `noisy` of the last stage, if it has one
/// of that number.
static Expected<double> measureAtHead(const Stage &stage, const Batch &exact,
                                      const Batch &trial, size_t noisy) {
  constexpr size_t mostTokens = 128;
  Expected<StageRunner> runner = StageRunner::create(stage);
  if (!runner)
    return runner.takeError();
  ArrayRef<int32_t> tokens = exact.spans.front().sequence->tokens;
  size_t count = std::min(mostTokens, tokens.size() - 1);
  Batch expected = exact.slice(0, count), actual = trial.slice(0, count);
  auto addNoise = [&](unsigned layer, const Tensor &result) {
    if (layer == noisy)
      findNoises(stage, exact)[layer].addTo(result.floats(), layer);
  };
  if (Error error = runner->run(expected, 0))
    return error;
  if (Error error = runner->run(actual, 0, {.after = addNoise}))
    return error;
  Quality quality;
  quality.add(expected.held[0], actual.held[0], tokens.slice(1, count));
  return quality.getDivergence();
}

Expected<DenseMap<Attribute, double>>
litefit::estimateWeightLosses(const LanguageModel &model,
                              const Tokens &window) {
  std::vector<Stage> stages = planStages(model, /*usesPrefill=*/true);
  DenseMap<Attribute, double> losses;
  if (stages.size() == 1)
    return losses;
  size_t last = stages.size() - 2;
  Progress progress("Rating layers", last + 1);
  Trial exact({}, window, nullptr, last), all({}, window, nullptr, last);
  std::list<Trial> trials;
  double ofLayers = 0;
  for (auto [depth, stage] : llvm::enumerate(ArrayRef(stages).drop_back())) {
    Expected<StageRunner> runner = StageRunner::create(stage);
    if (!runner)
      return runner.takeError();
    size_t end = std::min(depth + stagesFollowed, last);
    for (const Stage::Layer &layer : stage.layers)
      trials.emplace_back(exact.batch, window, getWeightsValue(layer.op), end);
    std::vector<Noise> noises = findNoises(stage, exact.batch);
    SmallVector<Trial *> running = {&exact, &all};
    llvm::append_range(running, llvm::make_pointer_range(trials));
    auto advance = [&](size_t index, unsigned worker) {
      Trial *trial = running[index];
      auto addNoise = [&](unsigned layer, const Tensor &result) {
        if (trial == &all ||
            trial->source == getWeightsValue(stage.layers[layer].op))
          noises[layer].addTo(result.floats(), depth * 16 + layer);
      };
      return runner->finish(trial->batch, worker, {.after = addNoise});
    };
    if (Error error = parallelForEach(running.size(), advance))
      return error;

    for (const auto &[weights, users] :
         depth == 0 ? findWeightUsers(model.module) : WeightMap())
      if (users.isTable())
        if (Error error = addLookupNoise(
                trials.emplace_back(exact.batch, window, weights, end).batch))
          return error;
    trials.remove_if([&](const Trial &trial) {
      if (trial.end != depth)
        return false;
      double error = measureError(exact.batch, trial.batch);
      losses[trial.source] += error;
      ofLayers += error;
      return true;
    });
    progress.advance();
  }

  const Stage &head = stages.back();
  Expected<double> total =
      measureAtHead(head, exact.batch, all.batch, head.layers.size());
  if (!total)
    return total.takeError();
  for (double &loss : llvm::make_second_range(losses))
    loss *= ofLayers > 0 ? *total / ofLayers : 0;
  for (auto [number, layer] : llvm::enumerate(head.layers)) {
    Expected<double> own =
        measureAtHead(head, exact.batch, exact.batch, number);
    if (!own)
      return own.takeError();
    losses[getWeightsValue(layer.op)] += *own;
  }
  return losses;
}

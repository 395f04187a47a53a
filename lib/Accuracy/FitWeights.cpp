//===- FitWeights.cpp - Bias correction and error-compensated rounding ----===//

#include "Accuracy/FitWeights.h"

#include "Accuracy/ActivationCache.h"
#include "Accuracy/Edits.h"
#include "Accuracy/LayerFit.h"
#include "Accuracy/Reconstruct/Reconstruct.h"
#include "Accuracy/Rounding.h"
#include "Analysis/Channels.h"
#include "Analysis/Parameters.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Evaluate/Evaluator.h"
#include "Interpreter/Kernels/Activation.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Quantize/Passes.h"
#include "Support/Parallel.h"
#include "Support/Progress.h"

#include <cmath>

using namespace litefit;

/// Samples join a cache only if there is room for them over this many layers.
static constexpr size_t layersAhead = 6;
/// Of the layers that share weights, those whose inputs are looked at.
static constexpr size_t maxUsersCaptured = 64;
/// The multiply-adds that block reconstruction spends on a layer, and on all.
static constexpr double workPerLayer = 1.5e11, mostWork = 6e12;
/// It also makes up images until it has this many.
static constexpr size_t imagesWanted = 1024;

namespace {
/// One tensor of weights and the layers that use it.
struct WeightGroup {
  /// The same layers in the module being quantized and in the float one.
  SmallVector<Layer, 1> layers, originals;
  WeightGrid grid;
  bool isDone = false;
};

class Fitter {
public:
  Fitter(ModuleOp module, ModuleOp original, const IRMapping &mapping,
         const AccuracyOptions &options);

  LogicalResult fitToSamples(const Samples &samples);
  void fitToStatistics();

private:
  void reconstruct(ArrayRef<WeightGroup *> chain, const Samples &samples,
                   unsigned signature);
  void fitInOrder(func::FuncOp function, ArrayRef<WeightGroup *> chain,
                  const Samples &samples, unsigned signature);
  LogicalResult fitToFloatRun(ArrayRef<WeightGroup *> batch,
                              const Samples &samples);
  void fit(WeightGroup &group, const LayerPatches &patches,
           Operation *clamping);
  void install(WeightGroup &group, const LayerFit &fit, bool hasBias);
  size_t countWithVariations() const {
    return options.reconstructs && options.uses(Technique::Augmentation)
               ? imagesWanted
               : 0;
  }

  ModuleOp module, original;
  const IRMapping &mapping;
  const AccuracyOptions &options;
  std::vector<WeightGroup> groups;
  std::optional<Progress> progress;
};
} // namespace

static std::optional<WeightGroup> makeGroup(ArrayRef<Operation *> ops,
                                            const IRMapping &mapping) {
  WeightGroup group;
  for (Operation *op : ops) {
    Operation *twin = mapping.lookupOrNull(op);
    std::optional<Layer> layer = Layer::get(op),
                         original = twin ? Layer::get(twin) : std::nullopt;
    std::optional<WeightGrid> grid = getWeightGrid(op);
    if (!layer || !original || !grid || grid->isPinned)
      return std::nullopt;
    if (group.layers.empty())
      group.grid = *grid;
    else if (layer->inputs != group.layers[0].inputs ||
             layer->outputs != group.layers[0].outputs ||
             layer->getTaps() != group.layers[0].getTaps())
      return std::nullopt;
    // Each user's bias may ask for coarser steps.
    for (auto [step, own] : llvm::zip(group.grid.scales, grid->scales))
      step = std::max(step, own);
    group.layers.push_back(*layer);
    group.originals.push_back(*original);
  }
  if (group.grid.blockSize)
    for (float &step : group.grid.scales)
      step = roundBlockScale(step);
  return group;
}

Fitter::Fitter(ModuleOp module, ModuleOp original, const IRMapping &mapping,
               const AccuracyOptions &options)
    : module(module), original(original), mapping(mapping), options(options) {
  for (ArrayRef<Operation *> ops : groupByWeights(module))
    if (std::optional<WeightGroup> group = makeGroup(ops, mapping))
      groups.push_back(std::move(*group));
}

//===----------------------------------------------------------------------===//
// From statistics
//===----------------------------------------------------------------------===//

/// Spreads a number for each channel of the layer's input over the columns of
/// each group. A tap that often reads padding counts for less.
static std::vector<float> spreadOverColumns(const Layer &layer,
                                            ArrayRef<float> channels) {
  std::optional<ConvGeometry> geometry = layer.getGeometry();
  std::vector<float> coverage, columns;
  for (int64_t tap : llvm::seq(layer.getTaps()))
    coverage.push_back(geometry ? geometry->getCoverage(tap) : 1);
  int64_t inputs = layer.getGroupInputs();
  for (int64_t group : llvm::seq(layer.groups))
    for (float share : coverage)
      for (int64_t input : llvm::seq(inputs))
        columns.push_back(share *
                          channels[(group * inputs + input) % channels.size()]);
  return columns;
}

static std::optional<tfl::ChannelStatistics>
getInputChannels(const Layer &original) {
  Value input = original.getInput().get();
  std::optional<tfl::ChannelStatistics> channels = getChannels(input);
  return channels && original.inputs % countChannels(input) == 0 ? channels
                                                                 : std::nullopt;
}

/// Stands in for the mean square of each column.
static std::vector<float> getEnergies(const Layer &original,
                                      const tfl::ChannelStatistics &channels) {
  std::vector<float> energies;
  for (auto [min, max] : llvm::zip_equal(channels.min, channels.max))
    energies.push_back((max - min) * (max - min));
  return spreadOverColumns(original, energies);
}

/// Takes out of the bias what `rounded` weights add to the mean result.
static void correctMeanShift(const Layer &layer, const Layer &original,
                             ArrayRef<float> rounded) {
  std::optional<tfl::ChannelStatistics> channels = getInputChannels(original);
  if (!channels || !layer.canHaveBias())
    return;
  std::vector<float> means = spreadOverColumns(original, channels->mean);
  std::vector<float> exact = original.getMatrix(), bias = layer.getBias();
  int64_t columns = layer.getColumns();
  for (auto [row, term] : llvm::enumerate(bias)) {
    const float *mean = &means[row / layer.getGroupOutputs() * columns];
    float shift = 0;
    for (int64_t i = row * columns, end = i + columns; i < end; ++i)
      shift += (rounded[i] - exact[i]) * *mean++;
    term -= shift;
  }
  if (findExtremes(bias).finite)
    setBias(layer, bias);
}

/// Whether the layer mixes pixels more than channels, in a window of usual
/// size.
static bool isMostlySpatial(const Layer &layer) {
  return layer.getTaps() > 1 && layer.getTaps() <= 7 * 7 &&
         layer.getGroupInputs() <= 4;
}

void Fitter::fitToStatistics() {
  for (WeightGroup &group : groups) {
    const Layer &first = group.originals.front();
    std::optional<tfl::ChannelStatistics> channels = getInputChannels(first);
    if (group.isDone || !channels)
      continue;
    LayerFit fit{first.getMatrix(), group.grid};
    if (!findExtremes(fit.matrix).finite)
      continue;
    if (options.uses(Technique::Rounding))
      fit.refineSteps(first, getEnergies(first, *channels));
    if (options.uses(Technique::Rounding) && isMostlySpatial(first))
      fit.roundAcrossTaps(first);
    else
      fit.roundToNearest();
    install(group, fit, /*hasBias=*/false);
  }
}

void Fitter::install(WeightGroup &group, const LayerFit &fit, bool hasBias) {
  const Layer &first = group.layers.front();
  if (hasBias)
    setBias(first, fit.bias);
  else if (options.uses(Technique::BiasCorrection))
    for (auto [layer, original] :
         llvm::zip_equal(group.layers, group.originals))
      correctMeanShift(layer, original, fit.matrix);

  std::vector<int8_t> values(fit.matrix.size());
  int64_t run = fit.grid.blockSize ? fit.grid.blockSize : first.getColumns();
  for (size_t start = 0; start < values.size(); start += run)
    llvm::transform(ArrayRef(fit.matrix).slice(start, run), &values[start],
                    [step = fit.getStep(start)](float weight) {
                      return int8_t(weight / step +
                                    std::copysign(0.5f, weight));
                    });
  first.putInStoredOrder(values);
  setWeights(
      llvm::map_to_vector(group.layers, [](const Layer &l) { return l.op; }),
      fit.grid, values);
  // The layers after it are fitted to what it really computes.
  for (const Layer &layer : group.layers)
    setDynamicOptions(layer.op);
  group.isDone = true;
}

//===----------------------------------------------------------------------===//
// From samples
//===----------------------------------------------------------------------===//

/// `clamping` is the op whose activation follows the bias and any addend.
void Fitter::fit(WeightGroup &group, const LayerPatches &patches,
                 Operation *clamping) {
  const Layer &layer = group.layers.front();
  FitOptions how{
      .compensates = options.uses(Technique::Rounding),
      .correctsBias = options.uses(Technique::BiasCorrection) &&
                      group.layers.size() == 1 && layer.canHaveBias(),
      .bounds = llvm::expectedToOptional(
                    getActivationBounds(tfl::getFusedActivation(clamping)))
                    .value_or(Interval())};
  if (auto type = tfl::getUniformType(clamping->getResult(0))) {
    tfl::Range range = getCoveredRange(type);
    how.bounds = {std::max(how.bounds.min, range.min),
                  std::min(how.bounds.max, range.max)};
  }
  if (std::optional<LayerFit> fit = fitLayer(layer, group.grid, patches, how))
    install(group, *fit, how.correctsBias);
  progress->advance();
}

void Fitter::reconstruct(ArrayRef<WeightGroup *> chain, const Samples &samples,
                         unsigned signature) {
  std::vector<LayerToLearn> layers;
  for (WeightGroup *group : chain) {
    const Layer &layer = group->layers[0], &original = group->originals[0];
    std::optional<tfl::ChannelStatistics> channels = getInputChannels(original);
    if (!channels)
      continue;
    bool hasBias =
        options.uses(Technique::BiasCorrection) && layer.canHaveBias();
    layers.push_back(
        {layer, group->grid,
         hasBias ? spreadOverColumns(original, channels->mean)
                 : std::vector<float>(),
         getEnergies(original, *channels),
         [=, this](const LayerFit &fit) { install(*group, fit, hasBias); }});
  }
  reconstructBlocks(layers, mapping, samples, signature, countWithVariations(),
                    std::min(workPerLayer, mostWork / groups.size()),
                    *progress);
}

/// What the only user of `layer` adds to its result, if `cache` has it.
static Value findAddend(const Layer &layer, const ActivationCache &cache) {
  Value result = layer.getResult();
  if (!result.hasOneUse() || tfl::getFusedActivation(layer.op) != "NONE")
    return nullptr;
  auto sum = dyn_cast<tfl::AddOp>(*result.user_begin());
  if (!sum)
    return nullptr;
  Value other = sum.getLhs() == result ? sum.getRhs() : sum.getLhs();
  bool fits =
      succeeded(verifyCompatibleShape(other.getType(), result.getType()));
  return fits && cache.lookup(0, other) ? other : nullptr;
}

/// Each layer sees what the layers before it really compute, and so can make up
/// for their errors too.
void Fitter::fitInOrder(func::FuncOp function, ArrayRef<WeightGroup *> chain,
                        const Samples &samples, unsigned signature) {
  ActivationCache expected(
      chain[0]->originals[0].op->getParentOfType<func::FuncOp>(), samples,
      signature, countWithVariations());
  ActivationCache actual(function, samples, signature, countWithVariations());
  auto resize = [&](size_t bytes) {
    // The patches take a third.
    size_t count = (options.reconstructs ? 4 : 1) * maxActivationBytes / 3 /
                   std::max<size_t>(bytes, 1);
    for (ActivationCache *cache : {&expected, &actual})
      cache->resize(std::max<size_t>(count, 2));
  };
  for (auto [index, group] : llvm::enumerate(chain)) {
    const Layer &layer = group->layers[0], &original = group->originals[0];
    size_t last = std::min(index + layersAhead, chain.size() - 1);
    size_t bytes = expected.predictBytes(chain[last]->originals[0].op);
    // A dynamic size shows only in a sample.
    if (expected.size() == 0)
      resize(maxActivationBytes);
    if (expected.size() == 0)
      return;
    resize(std::max(bytes, expected.getBytes()));
    expected.advanceTo(original.op->getNextNode());
    actual.advanceTo(layer.op);

    Value expectedAddend = findAddend(original, expected),
          actualAddend = findAddend(layer, actual);
    bool hasAddend = expectedAddend && actualAddend;
    LayerPatches patches(layer, actual.size(), /*hasTargets=*/true, hasAddend);
    parallelFor(actual.size(), [&](size_t sample, unsigned) {
      patches.add(sample, layer,
                  {actual.lookup(sample, layer.getInput().get()),
                   actual.lookup(sample, actualAddend),
                   expected.lookup(sample, original.getResult()),
                   expected.lookup(sample, expectedAddend)});
    });
    patches.finish();
    fit(*group, patches,
        hasAddend ? *layer.getResult().user_begin() : layer.op);
  }
}

/// Serves the layers in loops, after state, and with shared weights.
LogicalResult Fitter::fitToFloatRun(ArrayRef<WeightGroup *> batch,
                                    const Samples &samples) {
  std::vector<LayerPatches> patches;
  llvm::MapVector<Value, SmallVector<std::pair<size_t, Layer>, 1>> readers;
  for (auto [index, group] : llvm::enumerate(batch)) {
    patches.emplace_back(group->originals[0], samples.size(),
                         /*hasTargets=*/false, /*hasAddend=*/false);
    for (const Layer &layer :
         ArrayRef(group->originals).take_front(maxUsersCaptured))
      readers[layer.getInput().get()].push_back({index, layer});
  }
  ProgramOptions program;
  for (Value input : readers.keys())
    program.probes.push_back({input});
  FailureOr<Runner> runner = Runner::create(original, samples, program);
  if (failed(runner))
    return failure();
  auto capture = [&](size_t position, unsigned worker) {
    auto observe = [&](unsigned probe, const Tensor &tensor) {
      for (const auto &[index, layer] : readers.begin()[probe].second)
        patches[index].add(position, layer, {tensor});
    };
    return runner->run(samples, position, worker, observe).takeError();
  };
  if (failed(samples.forEach("", capture)))
    return failure();
  for (auto [group, own] : llvm::zip_equal(batch, patches)) {
    own.finish();
    fit(*group, own, group->layers[0].op);
  }
  return success();
}

LogicalResult Fitter::fitToSamples(const Samples &samples) {
  progress.emplace(options.reconstructs ? "Reconstructing blocks"
                                        : "Fitting weights",
                   groups.size());
  SmallVector<func::FuncOp> functions = tfl::getEntryPoints(module);
  DenseSet<Operation *> reachable;
  for (func::FuncOp function : functions)
    reachable.insert_range(ActivationCache::findReachableOps(function));

  DenseMap<Operation *, SmallVector<WeightGroup *>> chains;
  SmallVector<SmallVector<WeightGroup *>> batches;
  size_t batchBytes = maxActivationBytes;
  for (WeightGroup &group : groups) {
    const Layer &layer = group.layers.front();
    if (group.layers.size() == 1 && reachable.contains(layer.op)) {
      chains[layer.op->getParentOp()].push_back(&group);
      continue;
    }
    if (batchBytes >= maxActivationBytes) {
      batches.emplace_back();
      batchBytes = 0;
    }
    batches.back().push_back(&group);
    batchBytes += LayerPatches::estimateBytes(layer);
  }

  for (ArrayRef<WeightGroup *> batch : batches)
    if (failed(fitToFloatRun(batch, samples)))
      return failure();
  for (auto [signature, function] : llvm::enumerate(functions)) {
    SmallVector<WeightGroup *> &chain = chains[function];
    if (options.reconstructs && options.uses(Technique::Rounding))
      reconstruct(chain, samples, signature);
    llvm::erase_if(chain, std::mem_fn(&WeightGroup::isDone));
    if (!chain.empty())
      fitInOrder(function, chain, samples, signature);
  }
  return success();
}

static LogicalResult fitWeights(ModuleOp module, const Samples *samples,
                                const AccuracyOptions &options) {
  if (!options.uses(Technique::Rounding) &&
      !options.uses(Technique::BiasCorrection)) {
    quantizeActivations(module);
    return success();
  }
  IRMapping mapping;
  OwningOpRef<ModuleOp> original = cast<ModuleOp>(module->clone(mapping));
  quantizeActivations(module);
  Fitter fitter(module, *original, mapping, options);
  if (samples && failed(fitter.fitToSamples(*samples)))
    return failure();
  fitter.fitToStatistics();
  return success();
}

void litefit::fitWeightsToStatistics(ModuleOp module,
                                     const AccuracyOptions &options) {
  (void)fitWeights(module, nullptr, options);
}

LogicalResult litefit::fitWeightsToSamples(ModuleOp module,
                                           const Samples &samples,
                                           const AccuracyOptions &options) {
  return fitWeights(module, &samples, options);
}

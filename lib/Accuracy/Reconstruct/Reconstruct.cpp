//===- Reconstruct.cpp - Learns the weights a block of layers at a time ---===//
//
// Blocks overlap. The first layers of one are rounded, and the layers after
// them show which errors matter and learn to make up for those. They are
// rounded in the next block, on the inputs that the finished layers really give
// them.
//
//===----------------------------------------------------------------------===//

#include "Accuracy/Reconstruct/Reconstruct.h"

#include "Accuracy/ActivationCache.h"
#include "Accuracy/Reconstruct/Gradients.h"
#include "Accuracy/Reconstruct/LearnedBlock.h"
#include "Dialect/Ops/CoreOps.h"
#include "Evaluate/Evaluator.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Support/Error.h"
#include "Support/Progress.h"

#include <deque>
#include <random>

using namespace litefit;
using llvm::Error;

static constexpr size_t roundedPerBlock = 2, layersAhead = 2;
static constexpr size_t fewestSteps = 100, mostSteps = 800;
/// A batch has about this many patches of each layer, within these sizes.
static constexpr size_t patchesPerBatch = 400, smallestBatch = 2,
                        largestBatch = 8;
/// With fewer patches for each weight of a row, descent learns the samples.
static constexpr int64_t patchesPerColumn = 8;
/// Past a global pool, a sample says so little that its gradient is noise.
static constexpr size_t fewestPatches = 16;
/// Each weight has a gradient for each sample of a batch.
static constexpr int64_t mostWeights = 1 << 22;
static constexpr size_t maxCacheBytes = 2 * maxActivationBytes;

namespace {
class Reconstructor {
public:
  Reconstructor(ArrayRef<LayerToLearn> layers, const IRMapping &originals,
                const Samples &samples, unsigned signature,
                size_t withVariations)
      : layers(layers), originals(originals),
        function(layers[0].layer.op->getParentOfType<func::FuncOp>()),
        actual(function, samples, signature, withVariations),
        expected(cast<func::FuncOp>(originals.lookup(function.getOperation())),
                 samples, signature, withVariations),
        reachable(ActivationCache::findReachableOps(function)) {}

  /// Takes on the next layers, and returns how many. `work` is for each.
  size_t learnNext(double work);

private:
  bool isLearnable(size_t index) const;
  SmallVector<Operation *> findBlock(size_t &count) const;
  Value findOriginal(Value value) const;
  std::vector<LearnedBlock::Sample> collectSamples(ArrayRef<Operation *> ops,
                                                   const LearnedBlock &block);
  Error learn(ArrayRef<Operation *> ops, size_t count, size_t rounded,
              double work);

  /// Those that are left, and the state of the first few.
  ArrayRef<LayerToLearn> layers;
  std::deque<LearnedLayer> learned;
  const IRMapping &originals;
  func::FuncOp function;
  ActivationCache actual, expected;
  Operation *lastExpected = nullptr;
  DenseSet<Operation *> reachable;
  std::mt19937 random;
};
} // namespace

/// In one sample. Of an image whose size is dynamic, a guess.
static size_t countPatches(const Layer &layer) {
  std::optional<ConvGeometry> geometry = layer.getGeometry();
  return geometry ? geometry->countPositions() : patchesPerBatch / largestBatch;
}

bool Reconstructor::isLearnable(size_t index) const {
  if (index >= layers.size())
    return false;
  const Layer &layer = layers[index].layer;
  return layer.outputs * layer.getColumns() <= mostWeights &&
         countPatches(layer) >= fewestPatches &&
         int64_t(countPatches(layer) * actual.countAll()) >=
             patchesPerColumn * layer.getColumns() &&
         cast<tfl::LayerOpInterface>(layer.op).getLayerForm().kind !=
             tfl::LayerForm::Transposed;
}

/// The ops from the next layer on, and in `count` the layers among them. The
/// block ends before a layer or an op without a gradient. After the last layer
/// that can be learned it ends at once, as a pool or a SOFTMAX there would hide
/// most of the error.
SmallVector<Operation *> Reconstructor::findBlock(size_t &count) const {
  SmallVector<Operation *> ops;
  DenseSet<Value> dependents;
  count = 0;
  for (Operation *op = layers[0].layer.op; op && isLearnable(count);
       op = op->getNextNode()) {
    if (op->getNumResults() == 1 && isStatic(op->getResult(0)))
      continue;
    bool isNext = op == layers[count].layer.op;
    bool depends = isNext || llvm::any_of(op->getOperands(), [&](Value value) {
                     return dependents.contains(value);
                   });
    if (isNext ? count == roundedPerBlock + layersAhead
               : !reachable.contains(op) || (depends && !hasGradient(op)))
      break;
    count += isNext;
    ops.push_back(op);
    for (Value result : op->getResults())
      if (depends && getElementKind(result.getType()) == ElementKind::F32)
        dependents.insert(result);
  }
  return ops;
}

/// Null for a value that only the quantized model has.
Value Reconstructor::findOriginal(Value value) const {
  // The mapping also has erased values, whose addresses others may have now.
  if (Value original = originals.lookupOrNull(value);
      original && original.getLoc() == value.getLoc())
    return original;
  Operation *op = value.getDefiningOp();
  return isa_and_present<tfl::QuantizeOp, tfl::DequantizeOp>(op)
             ? findOriginal(op->getOperand(0))
             : nullptr;
}

std::vector<LearnedBlock::Sample>
Reconstructor::collectSamples(ArrayRef<Operation *> ops,
                              const LearnedBlock &block) {
  auto targets = llvm::map_to_vector(
      block.getOutputs(), [&](Value output) { return findOriginal(output); });
  for (Value target : targets)
    if (Operation *op = target ? target.getDefiningOp() : nullptr;
        op && (!lastExpected || lastExpected->isBeforeInBlock(op)))
      lastExpected = op;
  if (!lastExpected)
    return {};

  auto resize = [&](size_t bytes) {
    for (ActivationCache *cache : {&expected, &actual})
      cache->resize(std::max<size_t>(maxCacheBytes / (bytes + 1), 2));
  };
  // A dynamic size shows only in a sample.
  if (actual.size() == 0)
    resize(maxCacheBytes);
  resize(std::max({actual.predictBytes(ops.back()), actual.getBytes(),
                   expected.getBytes()}));
  actual.advanceTo(ops.front());
  expected.advanceTo(lastExpected->getNextNode());

  std::vector<LearnedBlock::Sample> samples;
  for (size_t index : llvm::seq(actual.size())) {
    LearnedBlock::Sample sample;
    for (Value input : block.getInputs())
      sample.inputs.push_back(actual.lookup(index, input));
    for (Value target : targets)
      sample.targets.push_back(expected.lookup(index, target));
    auto isKnown = [](const Tensor &tensor) { return bool(tensor); };
    if (llvm::all_of(sample.inputs, isKnown) &&
        llvm::any_of(sample.targets, isKnown))
      samples.push_back(std::move(sample));
  }
  return samples;
}

static LearnedLayer startLearning(const LayerToLearn &from) {
  const Layer &layer = from.layer;
  LayerFit start = {layer.getMatrix(), from.grid};
  std::vector<float> leastSteps = from.grid.scales;
  for (float &step : leastSteps)
    step *= LayerFit::finestStepShare;
  start.refineSteps(layer, from.energies);
  return {layer, LearnedWeights({std::move(start.matrix), layer.getBias(),
                                 start.grid.scales, leastSteps,
                                 from.grid.getLimit(), from.means})};
}

/// None if the descent met a number that is not finite.
static std::optional<LayerFit> finishLearning(const LearnedWeights &weights,
                                              const WeightGrid &grid) {
  LayerFit fit = {weights.getLevels(), grid, weights.getBias()};
  for (auto [step, own] : llvm::zip_equal(fit.grid.scales, weights.getSteps()))
    step = grid.blockSize ? roundBlockScale(own) : own;
  for (auto [index, weight] : llvm::enumerate(fit.matrix))
    weight *= fit.getStep(index);
  if (!findExtremes(fit.matrix).finite || !findExtremes(fit.bias).finite)
    return std::nullopt;
  return fit;
}

Error Reconstructor::learn(ArrayRef<Operation *> ops, size_t count,
                           size_t rounded, double work) {
  while (learned.size() < count)
    learned.push_back(startLearning(layers[learned.size()]));
  auto own = llvm::to_vector(llvm::make_pointer_range(learned));
  llvm::Expected<LearnedBlock> block =
      LearnedBlock::create(ops, ArrayRef(own).take_front(count));
  if (!block)
    return block.takeError();
  std::vector<LearnedBlock::Sample> samples = collectSamples(ops, *block);
  if (samples.empty())
    return makeError("no sample reaches the block");
  llvm::Expected<double> workPerSample = block->prepare(samples.front());
  if (!workPerSample)
    return workPerSample.takeError();

  size_t size = smallestBatch, runs = work / *workPerSample;
  for (const LayerToLearn &own : layers.take_front(count))
    size = std::max(size, patchesPerBatch / countPatches(own.layer));
  // Where work is short, smaller batches do less harm than fewer steps.
  size = std::clamp(llvm::alignDown(std::min(size, 2 * runs / mostSteps), 2),
                    smallestBatch, largestBatch);
  size_t steps = std::min(runs / size, mostSteps);
  if (steps < fewestSteps)
    return makeError("too little work is allowed");
  auto order = llvm::to_vector_of<const LearnedBlock::Sample *>(
      llvm::make_pointer_range(samples));
  size = std::min(size, order.size());
  for (size_t step = 0, next = order.size(); step < steps;
       ++step, next += size) {
    if (next + size > order.size()) {
      llvm::shuffle(order.begin(), order.end(), random);
      next = 0;
    }
    if (Error error = block->descend(ArrayRef(order).slice(next, size), rounded,
                                     (step + 1.0f) / steps))
      return error;
  }
  return Error::success();
}

size_t Reconstructor::learnNext(double work) {
  size_t count;
  SmallVector<Operation *> ops = findBlock(count);
  size_t rounded = std::min(count, roundedPerBlock);
  size_t taken = std::max<size_t>(rounded, 1);
  bool isSound = count > 0 &&
                 !llvm::errorToBool(learn(ops, count, rounded, rounded * work));
  for (size_t index = 0; isSound && index < rounded; ++index) {
    std::optional<LayerFit> fit =
        finishLearning(learned.front().weights, layers[index].grid);
    learned.pop_front();
    if ((isSound = fit.has_value()))
      layers[index].install(*fit);
  }
  // The layers ahead have learned from the same gradients.
  if (!isSound)
    learned.clear();
  layers = layers.drop_front(taken);
  return taken;
}

void litefit::reconstructBlocks(ArrayRef<LayerToLearn> layers,
                                const IRMapping &originals,
                                const Samples &samples, unsigned signature,
                                size_t withVariations, double work,
                                Progress &progress) {
  if (layers.empty())
    return;
  Reconstructor reconstructor(layers, originals, samples, signature,
                              withVariations);
  for (size_t left = layers.size(); left > 0;) {
    size_t taken = reconstructor.learnNext(work);
    progress.advance(taken);
    left -= taken;
  }
}

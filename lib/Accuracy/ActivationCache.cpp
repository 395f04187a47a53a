//===- ActivationCache.cpp - Samples that pass a function together --------===//

#include "Accuracy/ActivationCache.h"

#include "Accuracy/Augmentation.h"
#include "Analysis/Operands.h"
#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Ranges.h"
#include "Dialect/Values.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/Numerics/Elementwise.h"
#include "Support/Parallel.h"

using namespace litefit;

Value litefit::getStored(Value value) {
  auto widened = value.getDefiningOp<tfl::DequantizeOp>();
  return widened ? widened.getInput() : value;
}

bool litefit::isStatic(Value value) {
  return isa_and_present<tfl::ConstOp, tfl::NoValueOp>(
      getStored(value).getDefiningOp());
}

llvm::Expected<OpRunner> litefit::prepareRunner(Operation *op,
                                                bool roundResults) {
  OpRunnerOptions options = {.roundResults = roundResults};
  for (Value operand : op->getOperands()) {
    Tensor &constant = options.constants.emplace_back();
    if (getStored(operand) != operand && isStatic(operand))
      if (llvm::Error error =
              loadConstant(getStored(operand)).moveInto(constant))
        return error;
  }
  return OpRunner::create(op, std::move(options));
}

DenseSet<Operation *> ActivationCache::findReachableOps(func::FuncOp function) {
  DenseSet<Operation *> reachable;
  auto isKnown = [&](Value value) {
    return isa<BlockArgument>(value) || isStatic(value) ||
           reachable.contains(value.getDefiningOp());
  };
  for (Operation &op : function.getOps())
    if (tfl::isOperator(&op) && OpRunner::canRun(&op) &&
        llvm::all_of(op.getOperands(), isKnown))
      reachable.insert(&op);
  return reachable;
}

struct ActivationCache::Step {
  Operation *op;
  std::optional<OpRunner> runner;
  /// The values that nothing reads after this op.
  SmallVector<Value, 2> dying;
  /// What the first result is clamped to.
  std::optional<tfl::Range> range;
  /// Null for a constant.
  SmallVector<Value> operands;

  void run(DenseMap<Value, Tensor> &values) const;
};

static size_t getDeclaredBytes(ValueRange values) {
  size_t total = 0;
  for (Value value : values) {
    size_t bytes = sizeof(float);
    if (auto type = dyn_cast<RankedTensorType>(value.getType()))
      for (int64_t size : type.getShape())
        bytes =
            llvm::SaturatingMultiply<size_t>(bytes, std::max<int64_t>(size, 1));
    total += isStatic(value) ? 0 : std::min<size_t>(bytes, maxTensorBytes);
  }
  return total;
}

/// The values that nothing reads after `op`, by the uses that `usesLeft` has
/// counted so far.
static SmallVector<Value, 2> findDying(Operation *op,
                                       DenseMap<Value, size_t> &usesLeft) {
  SmallVector<Value, 2> dying;
  for (Value operand : op->getOperands()) {
    if (isStatic(operand))
      continue;
    auto [entry, isNew] = usesLeft.try_emplace(operand);
    if (isNew)
      entry->second = operand.getNumUses();
    if (--entry->second == 0) {
      dying.push_back(operand);
      usesLeft.erase(entry);
    }
  }
  llvm::copy_if(op->getResults(), std::back_inserter(dying),
                [](Value result) { return result.use_empty(); });
  return dying;
}

ActivationCache::ActivationCache(func::FuncOp function, const Samples &samples,
                                 unsigned signature, size_t withVariations)
    : function(function), samples(samples), next(&function.front().front()),
      liveBytes(getDeclaredBytes(function.getArguments())) {
  for (uint32_t position : llvm::seq<uint32_t>(samples.size()))
    if (samples.getSignature(position) == signature)
      positions.push_back(position);
  // In this order any first few are spread over all the samples.
  llvm::sort(positions, [](uint32_t a, uint32_t b) {
    return llvm::reverseBits(a) < llvm::reverseBits(b);
  });
  total = positions.size();
  if (total > 0 && takesImage(function))
    total = std::max(total, withVariations);
}

ActivationCache::~ActivationCache() = default;

size_t ActivationCache::predictBytes(Operation *last) const {
  DenseMap<Value, size_t> uses = usesLeft;
  size_t live = liveBytes, peak = live;
  for (Operation *op = next; op != last->getNextNode();
       op = op->getNextNode()) {
    live += getDeclaredBytes(op->getResults());
    live -= getDeclaredBytes(findDying(op, uses));
    peak = std::max(peak, live);
  }
  return peak;
}

size_t ActivationCache::getBytes() const {
  size_t bytes = 0;
  if (!states.empty())
    for (const Tensor &tensor : llvm::make_second_range(states[0].values))
      bytes += tensor.getByteSize();
  return bytes;
}

/// An op that fails leaves its results out, and its users then do the same.
void ActivationCache::Step::run(DenseMap<Value, Tensor> &values) const {
  SmallVector<Tensor> tensors;
  bool isReady = runner.has_value();
  for (Value operand : operands)
    isReady &= tensors.emplace_back(values.lookup(operand)) || !operand;
  if (isReady)
    if (auto results = llvm::expectedToOptional(runner->run(tensors)))
      for (auto [value, tensor] : llvm::zip(op->getResults(), *results))
        values[value] = std::move(tensor);
  if (Tensor result = range ? values.lookup(op->getResult(0)) : Tensor())
    clampFloats(result.floats(), {range->min, range->max},
                result.data<float>());
  for (Value value : dying)
    values.erase(value);
}

bool ActivationCache::start(size_t number, State &state) const {
  auto read = [&](size_t index) {
    return llvm::expectedToOptional(
        samples.read(positions[index % positions.size()]));
  };
  std::optional<SampleInputs> inputs = read(number);
  if (!inputs)
    return false;
  if (size_t round = number / positions.size()) {
    std::optional<SampleInputs> other = read(number + round);
    Tensor &image = inputs->tensors.front();
    if (!other ||
        llvm::errorToBool(
            augment(image, other->tensors.front(), number).moveInto(image)))
      return false;
  } else {
    state.storage = std::move(inputs->storage);
  }
  for (auto [argument, tensor] :
       llvm::zip_equal(func::FuncOp(function).getArguments(), inputs->tensors))
    state.values[argument] = tensor;
  return true;
}

void ActivationCache::resize(size_t count) {
  size_t first = size();
  states.resize(std::min(count, first + total - started));
  if (size() <= first)
    return;
  parallelFor(size() - first, [&](size_t index, unsigned) {
    // The samples have all been read once, and one that fails stays empty.
    State &state = states[first + index];
    if (!start(started + index, state))
      return;
    for (const Step &step : steps)
      step.run(state.values);
    releaseInputs(state);
  });
  started += size() - first;
}

void ActivationCache::releaseInputs(State &state) {
  if (llvm::none_of(function.getArguments(),
                    [&](Value input) { return state.values.contains(input); }))
    state.storage = {};
}

void ActivationCache::advanceTo(Operation *op) {
  if (started == total)
    steps.clear();
  size_t first = steps.size();
  for (; next != op; next = next->getNextNode()) {
    if (!tfl::isOperator(next) ||
        (isa<tfl::DequantizeOp>(next) && isStatic(next->getResult(0))))
      continue;
    Step &step = steps.emplace_back(Step{next});
    if (next->getNumResults() == 1 && tfl::isFloat32(next->getResult(0)) &&
        getActivationBits(next))
      step.range = tfl::getRange(next->getResult(0));
    if (auto runner = llvm::expectedToOptional(prepareRunner(next)))
      step.runner.emplace(std::move(*runner));
    for (Value operand : next->getOperands())
      step.operands.push_back(isStatic(operand) ? nullptr : operand);
    step.dying = findDying(next, usesLeft);
    liveBytes += getDeclaredBytes(next->getResults());
    liveBytes -= getDeclaredBytes(step.dying);
  }
  parallelFor(size(), [&](size_t sample, unsigned) {
    for (const Step &step : ArrayRef(steps).drop_front(first))
      step.run(states[sample].values);
    releaseInputs(states[sample]);
  });
}

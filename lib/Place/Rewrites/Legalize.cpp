//===- Legalize.cpp - Applies the rewrites that help a device -------------===//

#include "Place/Rewrites/Legalize.h"

#include "Dialect/Constants.h"
#include "Dialect/Quantized.h"
#include "Place/Annotations.h"
#include "Place/Rewrites/Rewrites.h"

using namespace litefit;
using namespace litefit::place;

namespace {

/// The sizes that a rewrite writes into the model, which must then be static.
enum Sizes { NoSizes, AllButBatch, AllSizes };

struct Rule {
  Replacement (*build)(Operation *, Emitter &);
  Sizes sizes;
  /// In integers it adds a rounding, which speed alone doesn't justify.
  bool roundsAgain;
};

/// The ops that would replace one op, in a block of their own.
struct Trial {
  Block block;
  Replacement results;
};

/// Searches the rewrites of one op, and of the ops that those produce.
class Optimizer {
public:
  explicit Optimizer(const Target &device) : device(device) {}

  /// Replaces `op` if that helps, and updates its mentions in `watched`.
  void optimize(Operation *op, MutableArrayRef<Value> watched = {},
                unsigned depth = 0);

private:
  /// None if the device can't run the trial even after further rewrites.
  std::optional<double> complete(Trial &trial, unsigned depth);

  static constexpr unsigned kMaxDepth = 8;
  const Target &device;
  /// Rewrites may undo each other, so the dead ends are counted.
  unsigned failuresLeft = 32;
};

} // namespace

static Rule getRule(Rewrite rewrite) {
  switch (rewrite) {
  case Rewrite::PackToConcat:
    return {packToConcat, AllSizes, /*roundsAgain=*/false};
  case Rewrite::SquaredDifferenceToMul:
    return {squaredDifferenceToMul, NoSizes, /*roundsAgain=*/true};
  case Rewrite::SubToAdd:
    return {subToAdd, NoSizes, /*roundsAgain=*/false};
  case Rewrite::SplitToSlices:
    return {splitToSlices, AllSizes, /*roundsAgain=*/false};
  case Rewrite::SqueezeToReshape:
    return {squeezeToReshape, AllButBatch, /*roundsAgain=*/false};
  case Rewrite::AddConvBias:
    return {addConvBias, NoSizes, /*roundsAgain=*/false};
  case Rewrite::PadSliceRank:
    return {padSliceRank, AllSizes, /*roundsAgain=*/false};
  case Rewrite::PadConcatRank:
    return {padConcatRank, AllSizes, /*roundsAgain=*/false};
  case Rewrite::FullyConnectedToConv:
    return {fullyConnectedToConv, AllSizes, /*roundsAgain=*/false};
  case Rewrite::TransposeConvToConv:
    return {transposeConvToConv, AllSizes, /*roundsAgain=*/false};
  case Rewrite::MeanToAveragePool:
    return {meanToAveragePool, AllButBatch, /*roundsAgain=*/false};
  case Rewrite::MeanThenRequantize:
    return {meanThenRequantize, NoSizes, /*roundsAgain=*/true};
  case Rewrite::SplitMean:
    return {splitMean, AllButBatch, /*roundsAgain=*/true};
  case Rewrite::SplitPool:
    return {splitPool, AllButBatch, /*roundsAgain=*/true};
  case Rewrite::ReduceRank:
    return {reduceRank, AllSizes, /*roundsAgain=*/false};
  case Rewrite::DecomposePrelu:
    return {decomposePrelu, NoSizes, /*roundsAgain=*/false};
  case Rewrite::DecomposeHardSwish:
    return {decomposeHardSwish, NoSizes, /*roundsAgain=*/true};
  }
  llvm_unreachable("unknown rewrite");
}

/// Whether the rewrites' arithmetic on the shape and scale of `value` is safe.
static bool isRewritable(Value value, const Rule &rule) {
  if (isa<NoneType>(value.getType()))
    return true;
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return false;
  uint64_t count = 1;
  for (auto [axis, size] : llvm::enumerate(type.getShape())) {
    if (ShapedType::isStatic(size))
      count = llvm::SaturatingMultiply<uint64_t>(count, size);
    else if (rule.sizes == AllSizes || (rule.sizes == AllButBatch && axis > 0))
      return false;
  }
  if (count == 0 || count > INT32_MAX)
    return false;
  if (isConstant(value))
    return true;
  if (auto uniform = tfl::getUniformType(value))
    return llvm::is_contained({8u, 16u}, uniform.getStorageTypeIntegralWidth());
  return !tfl::getQuantizedType(value) && tfl::getScales(value).empty();
}

static std::unique_ptr<Trial> build(const Rule &rule, Operation *op) {
  auto fits = [&](Value value) { return isRewritable(value, rule); };
  if (!tfl::getSpec(op) || op->getNumResults() == 0 || isConstant(op) ||
      !llvm::all_of(op->getOperands(), fits) ||
      !llvm::all_of(op->getResults(), fits))
    return nullptr;
  auto trial = std::make_unique<Trial>();
  Emitter emitter(op, trial->block);
  trial->results = rule.build(op, emitter);
  return trial->results.empty() ? nullptr : std::move(trial);
}

static void eraseDeadOps(Block &block, ArrayRef<Value> results) {
  DenseSet<Operation *> needed;
  for (Value result : results)
    needed.insert(result.getDefiningOp());
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op) && !needed.contains(&op))
      op.erase();
}

void place::eraseDeadOps(Block &block) { ::eraseDeadOps(block, {}); }

static void commit(Operation *op, Trial &trial) {
  for (Operation &added : trial.block)
    if (!isConstant(&added))
      copyAnnotations(op, &added);
  // The tensors that others know keep their names.
  if (Value result = trial.results.front();
      op->getNumResults() == 1 && result.getParentBlock() == &trial.block)
    result.getDefiningOp()->setLoc(op->getLoc());
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         trial.block.getOperations());
  op->replaceAllUsesWith(trial.results);
  op->erase();
}

std::optional<double> Optimizer::complete(Trial &trial, unsigned depth) {
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(llvm::reverse(trial.block))))
    if (!isConstant(op) && !device.supports(op))
      optimize(op, trial.results, depth + 1);
  ::eraseDeadOps(trial.block, trial.results);

  double cost = 0;
  for (Operation &op : trial.block) {
    if (!isConstant(&op) && !device.supports(&op)) {
      failuresLeft -= failuresLeft > 0;
      return std::nullopt;
    }
    cost += device.getOpCost(&op);
  }
  return cost;
}

void Optimizer::optimize(Operation *op, MutableArrayRef<Value> watched,
                         unsigned depth) {
  // Costs are fitted, so a small gain is no reason to change the model.
  constexpr double kWorthwhile = 0.8;
  bool isLegal = device.supports(op);
  bool isFloat = getInferenceType(op) == InferenceType::Float;
  double bestCost = isLegal ? kWorthwhile * device.getOpCost(op) : HUGE_VAL;
  std::unique_ptr<Trial> best;
  for (Rewrite rewrite : device.getRewrites()) {
    Rule rule = getRule(rewrite);
    if (depth > kMaxDepth || (depth > 0 && failuresLeft == 0) ||
        (isLegal && !isFloat && rule.roundsAgain))
      continue;
    std::unique_ptr<Trial> trial = build(rule, op);
    std::optional<double> cost = trial ? complete(*trial, depth) : std::nullopt;
    if (cost && *cost < bestCost) {
      bestCost = *cost;
      best = std::move(trial);
    }
  }
  if (!best)
    return;
  for (Value &value : watched)
    if (value.getDefiningOp() == op)
      value = best->results[cast<OpResult>(value).getResultNumber()];
  commit(op, *best);
}

void place::optimizeFor(const Target &device, func::FuncOp function) {
  if (device.getRewrites().empty())
    return;
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (tfl::isOperator(&op) && !isConstant(&op) && !isConversion(&op))
      Optimizer(device).optimize(&op);
  eraseDeadOps(function.front());
}

bool place::applyEverywhere(Rewrite rewrite, func::FuncOp function) {
  bool changed = false;
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (std::unique_ptr<Trial> trial = build(getRule(rewrite), &op)) {
      commit(&op, *trial);
      changed = true;
    }
  }
  eraseDeadOps(function.front());
  return changed;
}

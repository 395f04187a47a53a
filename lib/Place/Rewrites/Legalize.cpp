//===- Legalize.cpp - Applies the rewrites that help a device -------------===//

#include "Place/Rewrites/Legalize.h"

#include "Dialect/Constants.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Precision.h"
#include "Dialect/Quantized.h"
#include "Place/Annotations.h"
#include "Place/Rewrites/Rewrites.h"

using namespace litefit;
using namespace litefit::place;

namespace {

/// The sizes that a rewrite writes into the model, which must then be static.
enum Sizes { NoSizes, AllButBatch, AllSizes };

enum Use {
  /// Also for an op that the device runs, if it gains.
  IfFaster,
  /// In integers it adds a rounding, which speed alone doesn't justify.
  IfFasterInFloat,
  /// Only for an op that the device can't run.
  IfNeeded,
  /// Only if no other sequence of rewrites helps, as the model grows.
  AsLastResort,
  /// To make the device refuse an op that it would take and get wrong.
  ToEvade,
};

struct Rule {
  Replacement (*build)(Operation *, Emitter &);
  Sizes sizes;
  Use use;
};

/// The ops that would replace one op, in a block of their own.
struct Trial {
  Block block;
  Replacement results;
  double cost = 0;
};

/// Searches the rewrites of one op, and of the ops that those produce.
class Optimizer {
public:
  Optimizer(const Target &device, bool isLastResort)
      : device(device), isLastResort(isLastResort) {}

  /// The cheapest replacement that the device runs, if any is better than `op`.
  std::unique_ptr<Trial> findBest(Operation *op, unsigned depth = 0);

private:
  /// None if the device can't run the trial even after further rewrites.
  std::optional<double> complete(Trial &trial, unsigned depth);

  static constexpr unsigned kMaxDepth = 8, kMaxFailures = 32;
  const Target &device;
  bool isLastResort;
  /// Rewrites may undo each other, so the dead ends are counted.
  unsigned failuresLeft = kMaxFailures;
};

} // namespace

static Rule getRule(Rewrite rewrite) {
  static constexpr Rule rules[] = {
#define REWRITE(enumerator, name, function, sizes, use) {function, sizes, use},
#include "Targets/Rewrites.def"
  };
  return rules[size_t(rewrite)];
}

/// Whether `device` runs `op`, and also whatever unpacks its constants.
static bool runs(const Target &device, Operation *op) {
  return device.supports(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return !isConstant(operand) ||
                  device.supports(operand.getDefiningOp());
         });
}

/// Whether the rewrites' arithmetic on the shape and scale of `value` is safe.
static bool isRewritable(Value value, const Rule &rule) {
  if (isa<NoneType>(value.getType()))
    return true;
  auto type = dyn_cast<RankedTensorType>(value.getType());
  // Masks have a bit for each axis.
  constexpr int64_t highestRank = 24;
  if (!type || type.getRank() > highestRank)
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
  if (!tfl::getSpec(op) || op->getNumResults() == 0 ||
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
  StringRef reason = tfl::getFallbackReason(op);
  for (Operation &added : trial.block) {
    if (isConstant(&added))
      continue;
    copyAnnotations(op, &added);
    if (!reason.empty())
      tfl::setFallbackReason(&added, reason);
  }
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
       llvm::to_vector(llvm::make_pointer_range(llvm::reverse(trial.block)))) {
    if (isConstant(op) || runs(device, op))
      continue;
    std::unique_ptr<Trial> best = findBest(op, depth + 1);
    if (!best)
      continue;
    for (Value &result : trial.results)
      if (result.getDefiningOp() == op)
        result = best->results[cast<OpResult>(result).getResultNumber()];
    commit(op, *best);
  }
  ::eraseDeadOps(trial.block, trial.results);

  double cost = 0;
  for (Operation &op : trial.block) {
    if (!isConstant(&op) && !runs(device, &op)) {
      failuresLeft -= failuresLeft > 0;
      return std::nullopt;
    }
    cost += device.getOpCost(&op);
  }
  return cost;
}

std::unique_ptr<Trial> Optimizer::findBest(Operation *op, unsigned depth) {
  // Costs are fitted, so a small gain is no reason to change the model.
  constexpr double kWorthwhile = 0.8;
  bool isLegal = runs(device, op);
  bool isFloat = getInferenceType(op) == InferenceType::Float;
  Use furthest = isLegal        ? (isFloat ? IfFasterInFloat : IfFaster)
                 : isLastResort ? AsLastResort
                                : IfNeeded;
  double bestCost = isLegal ? kWorthwhile * device.getOpCost(op) : HUGE_VAL;
  std::unique_ptr<Trial> best;
  for (Rewrite rewrite : device.getRewrites()) {
    Rule rule = getRule(rewrite);
    if (depth == 0)
      failuresLeft = kMaxFailures;
    if (depth > kMaxDepth || failuresLeft == 0 || rule.use > furthest)
      continue;
    std::unique_ptr<Trial> trial = build(rule, op);
    std::optional<double> cost = trial ? complete(*trial, depth) : std::nullopt;
    if (cost && *cost < bestCost) {
      bestCost = trial->cost = *cost;
      best = std::move(trial);
    }
  }
  return best;
}

/// Returns whether `op` was replaced.
static bool optimize(const Target &device, Operation *op) {
  std::unique_ptr<Trial> best = Optimizer(device, false).findBest(op);
  if (!best && device.allows(Rewrite::FoldDequantize) && !runs(device, op))
    best = Optimizer(device, true).findBest(op);
  if (best)
    commit(op, *best);
  return bool(best);
}

void place::optimizeFor(const Target &device, func::FuncOp function) {
  if (device.getRewrites().empty())
    return;
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (tfl::isOperator(&op) && !isConstant(&op) && !isConversion(&op))
      optimize(device, &op);
  eraseDeadOps(function.front());
}

/// Whether a RESHAPE among `ops` has the size of the batch written into it.
static bool fixesBatch(Block &ops) {
  return llvm::any_of(ops.getOps<tfl::ReshapeOp>(), [](tfl::ReshapeOp op) {
    SmallVector<int64_t> shape =
        tfl::getInts(op->getOperand(1)).value_or(SmallVector<int64_t>());
    if (shape.empty() && op.getNewShape())
      llvm::append_range(shape, *op.getNewShape());
    return !shape.empty() && shape.front() > 0;
  });
}

void place::speedUpFor(const Target &device, func::FuncOp function) {
  // Applications resize inputs that the file calls static, if the ops allow it.
  bool isFixed = fixesBatch(function.front());
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (!doesWork(&op))
      continue;
    double allowed =
        (device.claims(&op) ? device : device.getHost()).getOpCost(&op) -
        leastGain;
    std::unique_ptr<Trial> best =
        allowed > 0 ? Optimizer(device, false).findBest(&op) : nullptr;
    if (best && best->cost < allowed && (isFixed || !fixesBatch(best->block)))
      commit(&op, *best);
  }
  eraseDeadOps(function.front());
}

void place::avoidFault(const Target &device, Operation *op) {
  if (optimize(device, op))
    return;
  for (Rewrite rewrite : device.getRewrites()) {
    Rule rule = getRule(rewrite);
    std::unique_ptr<Trial> trial =
        rule.use == ToEvade ? build(rule, op) : nullptr;
    if (trial && llvm::none_of(trial->block, [&](Operation &part) {
          return device.claims(&part) && device.findFault(&part);
        }))
      return commit(op, *trial);
  }
}

bool place::canRewriteFor(const Target &device, Operation *op) {
  return runs(device, op) || Optimizer(device, false).findBest(op);
}

bool place::applyEverywhere(Rewrite rewrite, func::FuncOp function) {
  bool changed = false;
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (isConstant(&op))
      continue;
    if (std::unique_ptr<Trial> trial = build(getRule(rewrite), &op)) {
      commit(&op, *trial);
      changed = true;
    }
  }
  eraseDeadOps(function.front());
  return changed;
}

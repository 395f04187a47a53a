//===- Loops.cpp - What a WHILE depends on, and how often it runs ---------===//

#include "Simplify/Loops.h"

#include "Dialect/Constants.h"
#include "Dialect/Quantized.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/OpRunner.h"

using namespace litefit;
using namespace litefit::tfl;
using llvm::expectedToOptional;

static Value getReturned(func::FuncOp function, unsigned index) {
  return function.front().getTerminator()->getOperand(index);
}

/// The ops that `pending` are computed from. `reach` sees each argument on the
/// way, and may add to `pending`.
static DenseSet<Operation *> findSources(SmallVectorImpl<Value> &pending,
                                         function_ref<void(unsigned)> reach) {
  DenseSet<Operation *> ops;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (auto argument = dyn_cast<BlockArgument>(value))
      reach(argument.getArgNumber());
    else if (ops.insert(value.getDefiningOp()).second)
      llvm::append_range(pending, value.getDefiningOp()->getOperands());
  }
  return ops;
}

bool Loop::isInvariant(unsigned index) const {
  return getReturned(body, index) == func::FuncOp(body).getArgument(index);
}

DenseSet<Operation *> Loop::addDependencies(llvm::BitVector &needed,
                                            ArrayRef<Operation *> roots) const {
  SmallVector<Value> pending;
  for (unsigned index : needed.set_bits())
    pending.push_back(getReturned(body, index));
  for (Operation *root : roots)
    llvm::append_range(pending, root->getOperands());
  return findSources(pending, [&](unsigned index) {
    if (!needed.test(index))
      pending.push_back(getReturned(body, index));
    needed.set(index);
  });
}

namespace {
/// Runs some ops of a function, again and again.
class Slice {
public:
  Slice(func::FuncOp function, DenseSet<Operation *> ops)
      : function(function), ops(std::move(ops)) {}

  /// The function's results; false for each that could not be computed.
  SmallVector<Tensor> run(ArrayRef<Tensor> arguments);

private:
  void prepare();

  func::FuncOp function;
  DenseSet<Operation *> ops;
  std::vector<std::pair<Operation *, OpRunner>> steps;
};
} // namespace

static Tensor loadIfConstant(Value value) {
  if (!getDenseConstant(value))
    return {};
  return expectedToOptional(loadConstant(value)).value_or(Tensor());
}

void Slice::prepare() {
  // Counters are small, and integer kernels are only simulated.
  constexpr int64_t maxElements = 4096;
  for (Operation &op : function.getOps())
    if (ops.contains(&op) && OpRunner::canRun(&op) &&
        llvm::none_of(op.getOperands(), getQuantizedType))
      if (auto runner = expectedToOptional(
              OpRunner::create(&op, {.maxResultElements = maxElements})))
        steps.emplace_back(&op, std::move(*runner));
  ops.clear();
}

SmallVector<Tensor> Slice::run(ArrayRef<Tensor> arguments) {
  if (!ops.empty())
    prepare();
  DenseMap<Value, Tensor> values;
  for (auto [argument, tensor] : llvm::zip(function.getArguments(), arguments))
    values[argument] = tensor;
  auto get = [&](Value value) {
    return values.contains(value) ? values[value] : loadIfConstant(value);
  };
  auto isKnown = [&](Value value) {
    return isa<NoneType>(value.getType()) || get(value);
  };
  for (auto &[op, runner] : steps) {
    if (!llvm::all_of(op->getOperands(), isKnown))
      continue;
    auto operands = llvm::map_to_vector(op->getOperands(), get);
    if (auto results = expectedToOptional(runner.run(operands)))
      for (auto [result, tensor] : llvm::zip(op->getResults(), *results))
        values[result] = tensor;
  }
  return llvm::map_to_vector(function.front().getTerminator()->getOperands(),
                             get);
}

std::optional<int64_t> Loop::countTrips(int64_t limit) const {
  llvm::BitVector needed(initial.size());
  SmallVector<Value> pending = {getReturned(condition, 0)};
  Slice test(condition,
             findSources(pending, [&](unsigned index) { needed.set(index); }));
  Slice step(body, addDependencies(needed));

  SmallVector<Tensor> carried(initial.size());
  for (unsigned index : needed.set_bits())
    carried[index] = loadIfConstant(initial[index]);
  for (int64_t trips = 0;; ++trips) {
    Tensor goesOn = test.run(carried).front();
    if (!goesOn.isInteger() || goesOn.size() != 1)
      return std::nullopt;
    if (!goesOn.getInt(0))
      return trips;
    if (trips == limit)
      return limit + 1;
    carried = step.run(carried);
  }
}

//===- CancelTransposes.cpp - Changes the layout between transposes -------===//
//
// Moving one TRANSPOSE past one op often adds another, as at a fork, although
// all of them would cancel in the end. So this decides for a whole connected
// group of ops at once. It leaves pairs of transposes for --tfl-optimize.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Values.h"
#include "Simplify/Editing.h"
#include "Simplify/Layouts.h"
#include "Simplify/ModelFacts.h"
#include "Simplify/Passes.h"

#include <map>

namespace litefit {
#define GEN_PASS_DEF_CANCELTRANSPOSESPASS
#include "Simplify/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::tfl;

namespace {
/// How many transposes there are, and how many elements they move.
struct Cost {
  int64_t ops = 0;
  double elements = 0;

  void add(Value transposed, int64_t count) {
    double size = 1;
    for (int64_t dim : getDims(transposed))
      size *= std::max<int64_t>(dim, 1);
    ops += count;
    elements += count * size;
  }
};

/// Layout-free ops of one rank, joined by the values that they make and read.
class Group {
public:
  /// Grows from `seed` over the ops that are not yet `taken`, and takes them.
  Group(const LayoutFreeOp &seed, DenseSet<Operation *> &taken);

  /// The layout that most neighbours have, if changing to it pays.
  std::optional<Order> chooseOrder() const;
  void transpose(ArrayRef<int64_t> order);

private:
  bool contains(Operation *op) const { return ops.contains(op); }
  Cost getChangeInCost(ArrayRef<int64_t> order) const;

  size_t rank;
  llvm::MapVector<Operation *, LayoutFreeOp> ops;
  /// Those of full rank that are not constants.
  SetVector<Value> values;
};
} // namespace

static bool isSingleElement(Value value) {
  return llvm::all_of(getDims(value), [](int64_t size) { return size == 1; });
}

/// Weights may be behind a DEQUANTIZE.
static bool isConstantData(Value value) {
  if (auto dequantize = value.getDefiningOp<DequantizeOp>())
    value = dequantize.getInput();
  return value.getDefiningOp<ConstOp>();
}

Group::Group(const LayoutFreeOp &seed, DenseSet<Operation *> &taken)
    : rank(seed.getRank()) {
  auto addValue = [&](Value value) {
    if (getDims(value).size() == rank && !isConstantData(value))
      values.insert(value);
  };
  auto addOp = [&](Operation *op) {
    std::optional<LayoutFreeOp> free;
    if (op && !taken.contains(op))
      free = LayoutFreeOp::match(op);
    if (!free || free->getRank() != rank)
      return;
    taken.insert(op);
    ops.insert({op, *free});
    for (OpOperand *operand : free->getData())
      addValue(operand->get());
    llvm::for_each(op->getResults(), addValue);
  };
  addOp(seed.getOperation());
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    addOp(value.getDefiningOp());
    llvm::for_each(value.getUsers(), addOp);
  }
}

Cost Group::getChangeInCost(ArrayRef<int64_t> order) const {
  Cost change;
  for (Value value : values) {
    bool isWantedAsItIs = false, isWantedTransposed = false;
    for (Operation *user : value.getUsers()) {
      auto own = getPermutation(user);
      isWantedAsItIs |= !own && !contains(user);
      isWantedTransposed |= own && ArrayRef(*own) == order;
    }
    change.add(value, -isWantedTransposed);
    Operation *producer = value.getDefiningOp();
    if (contains(producer))
      change.add(value, isWantedAsItIs);
    else if (auto own = getPermutation(producer))
      change.add(value, isWantedAsItIs - (*own == invert(order)));
    else
      change.add(value, 1);
  }

  for (const auto &[op, free] : ops) {
    for (OpOperand *operand : free.getData())
      if (Value value = operand->get(); !values.contains(value) &&
                                        !isConstantData(value) &&
                                        !isSingleElement(value))
        change.add(value, 1);
    if (!values.contains(op->getResult(0)) &&
        !llvm::is_sorted(free.getResultOrder(order)))
      change.add(op->getResult(0), 1);
  }
  return change;
}

std::optional<Order> Group::chooseOrder() const {
  std::map<Order, int64_t> votes;
  for (Value value : values) {
    if (auto order = getPermutation(value.getDefiningOp()))
      ++votes[invert(*order)];
    for (Operation *user : value.getUsers())
      if (auto order = getPermutation(user))
        ++votes[*order];
  }
  if (votes.empty())
    return std::nullopt;
  const Order &order = llvm::max_element(votes, llvm::less_second())->first;
  Cost change = getChangeInCost(order);
  if (change.ops > 0 || change.elements >= 0)
    return std::nullopt;
  return order;
}

/// `value`, broadcast to the rank of `order` and transposed.
static Value createTransposedInput(Value value, ArrayRef<int64_t> order) {
  if (isSingleElement(value))
    return value;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  Location loc = getDerivedLoc(value, "/transposed");
  if (size_t rank = getDims(value).size(); rank < order.size()) {
    SmallVector<int64_t> shape(order.size() - rank, 1);
    llvm::append_range(shape, getDims(value));
    value = createReshape(builder, loc, value, shape);
  }
  return createTranspose(builder, loc, value, order);
}

void Group::transpose(ArrayRef<int64_t> order) {
  DenseMap<Value, Value> inputs;
  for (const auto &[op, free] : ops) {
    for (OpOperand *operand : free.getData()) {
      if (values.contains(operand->get()) &&
          contains(operand->get().getDefiningOp()))
        continue;
      Value &input = inputs[operand->get()];
      if (!input)
        input = createTransposedInput(operand->get(), order);
      operand->set(input);
    }
  }

  for (const auto &[op, free] : ops) {
    free.transpose(order);
    Order back = invert(free.getResultOrder(order));
    if (llvm::is_sorted(back))
      continue;
    OpBuilder builder(op->getNextNode());
    for (Value result : op->getResults()) {
      Value restored = createTranspose(
          builder, getNamedLoc(op->getContext(), getTensorName(result)), result,
          back);
      result.replaceUsesWithIf(restored, [&](OpOperand &use) {
        return use.getOwner() != restored.getDefiningOp() &&
               !contains(use.getOwner());
      });
    }
    addToNames(op, "/transposed");
  }
}

namespace {
struct CancelTransposesPass
    : litefit::impl::CancelTransposesPassBase<CancelTransposesPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<Operation *> neighbours;
    module.walk([&](Operation *op) {
      if (!getPermutation(op))
        return;
      neighbours.push_back(op->getOperand(0).getDefiningOp());
      llvm::append_range(neighbours, op->getUsers());
    });
    if (neighbours.empty() || !ModelFacts(module).hasReliableShapes())
      return;

    DenseSet<Operation *> taken;
    for (Operation *op : neighbours) {
      auto seed = taken.contains(op) ? std::nullopt : LayoutFreeOp::match(op);
      if (!seed)
        continue;
      Group group(*seed, taken);
      if (std::optional<Order> order = group.chooseOrder())
        group.transpose(*order);
    }
  }
};
} // namespace

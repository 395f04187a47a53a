//===- TensorPairs.cpp - Finds the same tensors in two models -------------===//

#include "Compare/TensorPairs.h"

#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Values.h"
#include "Interpreter/Encoding.h"

using namespace litefit;
using namespace litefit::tfl;

/// The reference's tensor for each of the candidate's.
using Partners = DenseMap<Value, Value>;

Value litefit::skipConversions(Value value) {
  while (isa_and_present<QuantizeOp, DequantizeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The inputs of `module` and the real-valued tensors that it computes, in
/// order. Weights that it only unpacks are left out.
static std::vector<Value> listActivations(ModuleOp module) {
  std::vector<Value> activations;
  auto add = [&](ValueRange values) {
    for (Value value : values)
      if (getElementKind(value.getType()) == ElementKind::F32)
        activations.push_back(value);
  };
  DenseSet<Value> constants;
  auto isConstant = [&](Value value) { return constants.contains(value); };
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isPublic())
      add(function.getArguments());
    for (Operation &op : function.getOps()) {
      if (isMemoryEffectFree(&op) && llvm::all_of(op.getOperands(), isConstant))
        constants.insert_range(op.getResults());
      else if (isOperator(&op))
        add(op.getResults());
    }
  }
  return activations;
}

/// Converters differ in which end of a conversion keeps the tensor's name.
static Value findStoredForm(Value value) {
  value = skipConversions(value);
  while (value.hasOneUse() && isa<QuantizeOp>(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  return value;
}

static bool haveOneShape(Value a, Value b) {
  return succeeded(verifyCompatibleShape(a.getType(), b.getType()));
}

/// TensorFlow names a fused op after all its parts, the last one first.
static StringRef getLeadingName(Value value) {
  return getTensorName(value).split(';').first;
}

/// Tensors that share a name are paired in order, if each model has as many.
static void pairByName(ArrayRef<Value> reference, ArrayRef<Value> candidate,
                       StringRef (*getName)(Value), Partners &partners) {
  llvm::MapVector<StringRef, std::array<SetVector<Value>, 2>> namesakes;
  for (auto [side, values] : llvm::enumerate(std::array{reference, candidate}))
    for (Value value : values)
      if (StringRef name = getName(value); !name.empty())
        namesakes[name][side].insert(findStoredForm(value));
  for (const auto &[firsts, seconds] : llvm::make_second_range(namesakes))
    if (firsts.size() == seconds.size())
      for (auto [first, second] : llvm::zip_equal(firsts, seconds))
        if (haveOneShape(first, second))
          partners.try_emplace(second, first);
}

/// Empty unless both models have the same ops, conversions aside.
static Partners pairByPosition(std::vector<Value> reference,
                               std::vector<Value> candidate) {
  for (std::vector<Value> *values : {&reference, &candidate})
    llvm::erase_if(*values,
                   [](Value value) { return skipConversions(value) != value; });
  if (reference.size() != candidate.size())
    return Partners();
  auto getMaker = [](Value value) {
    Operation *op = value.getDefiningOp();
    return op ? getOperatorName(op) : "";
  };
  Partners partners;
  for (auto [first, second] : llvm::zip_equal(reference, candidate)) {
    if (getMaker(first) != getMaker(second) || !haveOneShape(first, second))
      return Partners();
    partners[findStoredForm(second)] = findStoredForm(first);
  }
  return partners;
}

std::vector<TensorPair> litefit::pairTensors(ModuleOp reference,
                                             ModuleOp candidate) {
  std::vector<Value> first = listActivations(reference);
  std::vector<Value> second = listActivations(candidate);
  Partners partners;
  pairByName(first, second, getTensorName, partners);
  pairByName(first, second, getLeadingName, partners);
  // Names are the better evidence, as equal ops can be in another order.
  if (Partners byPosition = pairByPosition(first, second);
      byPosition.size() > 2 * partners.size())
    partners = std::move(byPosition);

  std::vector<TensorPair> pairs;
  DenseSet<Value> taken;
  for (Value value : second)
    if (Value partner = partners.lookup(value);
        partner && taken.insert(partner).second)
      pairs.push_back({partner, value});
  return pairs;
}

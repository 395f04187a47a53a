//===- InputScaling.cpp - Scales the channels that a matrix reads ---------===//

#include "Language/InputScaling.h"

#include "Accuracy/Edits.h"
#include "Dialect/Constants.h"
#include "Dialect/Ops/IndexingOps.h"

using namespace litefit;

/// The value that has an element in each row for each column of the weights.
static Value getScaledValue(Operation *op) {
  return isa<tfl::EmbeddingLookupOp>(op) ? op->getResult(0) : op->getOperand(0);
}

bool litefit::canScaleInputs(const WeightUsers &users) {
  return llvm::all_of(users.ops, [&](Operation *op) {
    auto type = dyn_cast<RankedTensorType>(getScaledValue(op).getType());
    return type && type.getRank() > 0 &&
           type.getShape().back() == users.getColumns();
  });
}

void litefit::scaleInputs(ArrayRef<const WeightUsers *> group,
                          ArrayRef<float> factors) {
  DenseSet<Operation *> ops;
  SetVector<Value> values;
  for (const WeightUsers *users : group) {
    ops.insert_range(users->ops);
    values.insert_range(llvm::map_range(users->ops, getScaledValue));
  }
  for (Value value : values) {
    auto isChosen =
        [&, isRow = ops.contains(value.getDefiningOp()) &&
                    isa<tfl::EmbeddingLookupOp>(value.getDefiningOp())](
            Operation *user) { return isRow || ops.contains(user); };
    OpOperand *constant = getNormWeight(value.getDefiningOp());
    if (!constant || !llvm::all_of(value.getUsers(), isChosen)) {
      Operation *product = insertIdentity(value, std::ssize(factors), isChosen);
      if (!product)
        continue;
      constant = &product->getOpOperand(1);
    }
    std::vector<float> scaled = tfl::viewFloats(constant->get());
    for (auto [own, factor] : llvm::zip_equal(scaled, factors))
      own *= factor;
    replaceConstant(*constant, scaled);
  }
}

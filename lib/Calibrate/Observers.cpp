//===- Observers.cpp - The values that calibration watches ----------------===//

#include "Calibrate/Observers.h"

#include "Calibrate/Passes.h"
#include "Dialect/Constants.h"
#include "Dialect/Ops/RecurrentOps.h"
#include "Dialect/Ops/ReductionOps.h"
#include "Dialect/Quantized.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

namespace litefit {
#define GEN_PASS_DEF_INSERTCUSTOMAGGREGATIONOPSPASS
#include "Calibrate/Passes.h.inc"
} // namespace litefit

using namespace litefit;

static constexpr unsigned lstmIntermediates = 5;

static void listObservations(func::FuncOp function, StringRef prefix,
                             std::vector<Observation> &observations) {
  auto add = [&](Probe probe, const Twine &place) {
    if (tfl::isFloat32(probe.value))
      observations.push_back({probe, (prefix + "/" + place).str()});
  };
  for (BlockArgument argument : function.getArguments())
    add({argument}, "arg" + Twine(argument.getArgNumber()));

  unsigned index = 0, variables = 0;
  for (Operation &op : function.getOps()) {
    if (auto variable = dyn_cast<tfl::VariableOp>(op))
      add({variable}, "variable" + Twine(variables++));
    if (isa<tfl::VariableOp, tfl::CustomAggregatorOp>(op) ||
        !tfl::isOperator(&op))
      continue;
    std::string name = "op" + std::to_string(index++);
    for (OpResult result : op.getResults())
      add({result}, name + ":" + Twine(result.getResultNumber()));
    if (isa<tfl::SequenceLstmOp, tfl::LstmOp>(op))
      for (unsigned intermediate : llvm::seq(lstmIntermediates))
        add({op.getResult(0), intermediate},
            name + ":intermediate" + Twine(intermediate));
  }
}

std::vector<Observation> litefit::listObservations(ModuleOp module) {
  std::vector<Observation> observations;
  for (auto [index, function] :
       llvm::enumerate(module.getOps<func::FuncOp>())) {
    StringRef name = function.getName();
    if (!function.isExternal())
      ::listObservations(function,
                         llvm::json::isUTF8(name) ? name.str()
                                                  : "#" + llvm::utostr(index),
                         observations);
  }
  return observations;
}

void litefit::eraseObservers(ModuleOp module) {
  module.walk([](tfl::CustomAggregatorOp observer) {
    observer.replaceAllUsesWith(observer.getInput());
    observer.erase();
  });
}

/// The logarithm keeps one huge number from hiding changes to all the others.
static double summarize(ArrayRef<float> values) {
  constexpr size_t maxValues = 256;
  double sum = 0;
  for (size_t i = 0; i < values.size(); i += values.size() / maxValues + 1)
    if (std::isfinite(values[i]))
      sum += std::log1p(std::abs(double(values[i])));
  return sum;
}

Fingerprint litefit::takeFingerprint(ModuleOp module) {
  Fingerprint fingerprint;
  std::string outline;
  llvm::raw_string_ostream os(outline);
  module.walk([&](Operation *op) {
    if (auto constant = dyn_cast<tfl::ConstOp>(op))
      fingerprint.constants += summarize(tfl::viewFloats(constant));
    if (!tfl::isOperator(op))
      return;
    os << tfl::getOperatorName(op) << tfl::getFusedActivation(op);
    for (Type operand : op->getOperandTypes())
      if (auto type = dyn_cast<RankedTensorType>(operand))
        os << formatShape(type.getShape());
  });
  fingerprint.graph = llvm::utohexstr(llvm::xxh3_64bits(outline));
  return fingerprint;
}

bool litefit::isSoftmax(Operation *op) { return isa<tfl::SoftmaxOp>(op); }

static tfl::CustomAggregatorOp findObserver(Value value) {
  for (Operation *user : value.getUsers())
    if (auto observer = dyn_cast<tfl::CustomAggregatorOp>(user))
      return observer;
  return nullptr;
}

namespace {
struct InsertCustomAggregationOpsPass
    : litefit::impl::InsertCustomAggregationOpsPassBase<
          InsertCustomAggregationOpsPass> {
  void runOnOperation() override {
    llvm::StringSet<> ids;
    getOperation().walk([&](tfl::CustomAggregatorOp observer) {
      ids.insert(observer.getId());
    });

    OpBuilder builder(&getContext());
    for (auto [probe, id] : listObservations(getOperation())) {
      // What an op changes in place, or keeps inside, is observed within it.
      Value value = probe.value;
      if (probe.intermediate || value.use_empty() ||
          value.getDefiningOp<tfl::VariableOp>())
        continue;
      tfl::CustomAggregatorOp observer = findObserver(value);
      if (observer && value.hasOneUse())
        continue;
      if (observer) {
        observer->remove();
        builder.setInsertionPointAfterValue(value);
        builder.insert(observer);
      } else {
        builder.setInsertionPointAfterValue(value);
        while (!ids.insert(id).second)
          id += '\'';
        observer = tfl::CustomAggregatorOp::create(builder, value.getLoc(),
                                                   value.getType(), value, id);
      }
      value.replaceUsesWithIf(observer, [](OpOperand &use) {
        return !isa<tfl::CustomAggregatorOp>(use.getOwner());
      });
    }
  }
};
} // namespace

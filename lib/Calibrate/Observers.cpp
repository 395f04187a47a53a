//===- Observers.cpp - The values that calibration watches ----------------===//

#include "Calibrate/Observers.h"

#include "Calibrate/Passes.h"
#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Ops/RecurrentOps.h"
#include "Dialect/Ops/ReductionOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace litefit {
#define GEN_PASS_DEF_INSERTCUSTOMAGGREGATIONOPSPASS
#include "Calibrate/Passes.h.inc"
} // namespace litefit

using namespace litefit;

static constexpr unsigned lstmIntermediates = 5;
/// A longer last axis is a vocabulary or time, not channels.
static constexpr int64_t maxChannels = 1 << 14;

/// The names of what to collect: on a `tfl.custom_aggregator`, or on a value
/// that no such op can see, since it is unused or is changed in place.
static constexpr StringLiteral collectAttrName = "tfl.collect";
/// The same for the values inside a fused LSTM.
static constexpr StringLiteral collectIntermediatesAttrName =
    "tfl.collect_intermediates";

static constexpr std::pair<StringLiteral, bool Measures::*> measureNames[] = {
    {"channels", &Measures::channels},
    {"histogram", &Measures::histogram},
    {"row_peaks", &Measures::rowPeaks}};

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

static tfl::CustomAggregatorOp findObserver(Value value) {
  for (Operation *user : value.getUsers())
    if (auto observer = dyn_cast<tfl::CustomAggregatorOp>(user))
      return observer;
  return nullptr;
}

static bool feedsSoftmax(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isa<tfl::SoftmaxOp>(user) || (isa<tfl::CustomAggregatorOp>(user) &&
                                         feedsSoftmax(user->getResult(0)));
  });
}

/// What the later passes have a use for.
static Measures getDefaultMeasures(Probe probe) {
  if (probe.intermediate)
    return {};
  auto type = dyn_cast<RankedTensorType>(probe.value.getType());
  int64_t channels = type && type.getRank() > 0 ? type.getShape().back() : 0;
  return {.channels = channels > 0 && channels <= maxChannels,
          .rowPeaks = feedsSoftmax(probe.value)};
}

static StringRef getCollectAttrName(Probe probe) {
  return probe.intermediate ? collectIntermediatesAttrName : collectAttrName;
}

/// The value whose attribute says what to collect of `probe`.
static Value getCarrier(Probe probe) {
  tfl::CustomAggregatorOp observer =
      probe.intermediate ? nullptr : findObserver(probe.value);
  return observer ? observer.getOutput() : probe.value;
}

static Attribute getCollectAttr(Probe probe) {
  return tfl::getValueAttr(getCarrier(probe), getCollectAttrName(probe));
}

static bool isObserved(Probe probe) {
  return getCarrier(probe) != probe.value || getCollectAttr(probe);
}

static FailureOr<Measures> getMeasures(const Observation &observation) {
  Attribute attribute = getCollectAttr(observation.probe);
  if (!attribute)
    return getDefaultMeasures(observation.probe);
  Measures measures;
  auto read = [&](Attribute entry) {
    auto name = dyn_cast<StringAttr>(entry);
    for (auto [known, member] : measureNames)
      if (name && name == known)
        return measures.*member = true;
    return name && name == "range";
  };
  if (auto names = dyn_cast<ArrayAttr>(attribute);
      names && llvm::all_of(names, read))
    return measures;
  return emitError(observation.probe.value.getLoc())
         << "the observer of " << observation.id << " can't collect "
         << attribute
         << R"(; list any of "range", "channels", "histogram" and "row_peaks")";
}

static void setMeasures(Probe probe, Measures measures) {
  SmallVector<StringRef> names = {"range"};
  for (auto [name, member] : measureNames)
    if (measures.*member)
      names.push_back(name);
  tfl::setValueAttr(getCarrier(probe), getCollectAttrName(probe),
                    Builder(probe.value.getContext()).getStrArrayAttr(names));
}

/// Makes all users of `value` read it through one observer.
static void routeThroughObserver(Value value, std::string id,
                                 llvm::StringSet<> &ids) {
  tfl::CustomAggregatorOp observer = findObserver(value);
  if (observer && value.hasOneUse())
    return;
  OpBuilder builder(value.getContext());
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

LogicalResult litefit::insertObservers(ModuleOp module, bool histograms) {
  llvm::StringSet<> ids;
  module.walk(
      [&](tfl::CustomAggregatorOp observer) { ids.insert(observer.getId()); });
  for (const Observation &observation : listObservations(module)) {
    FailureOr<Measures> measures = getMeasures(observation);
    if (failed(measures))
      return failure();
    measures->histogram |= histograms;
    Value value = observation.probe.value;
    if (!observation.probe.intermediate && !value.use_empty() &&
        !value.getDefiningOp<tfl::VariableOp>())
      routeThroughObserver(value, observation.id, ids);
    setMeasures(observation.probe, *measures);
  }
  return success();
}

bool litefit::hasObservers(ModuleOp module) {
  return llvm::any_of(listObservations(module), [](const Observation &each) {
    return isObserved(each.probe);
  });
}

FailureOr<std::vector<ObservedValue>>
litefit::listObservedValues(ModuleOp module) {
  std::vector<ObservedValue> observed;
  for (Observation &observation : listObservations(module)) {
    if (!isObserved(observation.probe))
      continue;
    FailureOr<Measures> measures = getMeasures(observation);
    if (failed(measures))
      return failure();
    observed.push_back({std::move(observation), *measures});
  }
  return observed;
}

void litefit::eraseObservers(ModuleOp module) {
  module.walk([](tfl::CustomAggregatorOp observer) {
    observer.replaceAllUsesWith(observer.getInput());
    observer.erase();
  });
  for (const auto &[probe, id] : listObservations(module))
    tfl::setValueAttr(probe.value, getCollectAttrName(probe), nullptr);
}

namespace {
struct InsertCustomAggregationOpsPass
    : litefit::impl::InsertCustomAggregationOpsPassBase<
          InsertCustomAggregationOpsPass> {
  using Base::Base;
  void runOnOperation() override {
    static constexpr StringRef methods[] = {"MIN_MAX",
                                            "AVERAGE_MIN_MAX",
                                            "HISTOGRAM_PERCENTILE",
                                            "HISTOGRAM_MSE_BRUTEFORCE",
                                            "HISTOGRAM_MSE_MAX_FREQUENCY",
                                            "HISTOGRAM_MSE_SYMMETRIC"};
    StringRef method = testCase;
    if (!llvm::is_contained(methods, method)) {
      emitError(getOperation().getLoc())
          << "there is no test-case '" << method << "'; give one of "
          << llvm::join(ArrayRef(methods), ", ");
      return signalPassFailure();
    }
    if (failed(insertObservers(getOperation(),
                               histograms || method.starts_with("HISTOGRAM"))))
      signalPassFailure();
  }
};
} // namespace

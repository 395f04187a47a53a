//===- Diagnosis.cpp - Says where the error of a poor result comes from ---===//

#include "Accuracy/Diagnosis.h"

#include "Accuracy/Sensitivity.h"
#include "Dialect/Values.h"
#include "Quantize/Weights.h"

#include "llvm/ADT/StringExtras.h"

using namespace litefit;

/// Below this, the error has over a sixth of the signal's amplitude.
static constexpr double poorSqnr = 15;
static constexpr size_t diagnosisSamples = 4, diagnosisTrials = 24;
static constexpr size_t maxNamed = 3;
static constexpr double minNamedShare = 0.05;

namespace {
/// Tensors of one kind, and what each run of them does to the outputs.
struct Causes {
  std::vector<Value> tensors;
  std::vector<Blame> blames;

  double getTotal() const;
  std::string describeWorst() const;
};
} // namespace

double Causes::getTotal() const {
  double total = 0;
  for (const Blame &blame : blames)
    total += blame.loss;
  return total;
}

std::string Causes::describeWorst() const {
  SmallVector<std::string> names;
  for (const Blame &blame : ArrayRef(blames).take_front(maxNamed)) {
    double share = blame.loss / getTotal();
    if (share < minNamedShare && !names.empty())
      break;
    std::string others =
        blame.count > 1 ? llvm::formatv(" and the next {0}", blame.count - 1)
                        : std::string();
    names.push_back(llvm::formatv("'{0}'{1} ({2:P0})",
                                  tfl::getTensorName(tensors[blame.first]),
                                  others, share));
  }
  return llvm::join(names, ", ");
}

static FailureOr<Causes> blameActivations(ModuleOp module,
                                          const Reference &reference) {
  auto trials = ActivationTrials::create(module, reference.getSamples());
  if (failed(trials))
    return failure();
  FailureOr<std::vector<Blame>> blames =
      trials->rank(reference, diagnosisTrials, /*wantedShare=*/0);
  if (failed(blames))
    return failure();
  Causes causes{.blames = std::move(*blames)};
  // The widest member is the one that sets the group's scale.
  for (const ScaleGroup &group : trials->getGroups())
    causes.tensors.push_back(
        *llvm::max_element(group.members, [](Value a, Value b) {
          return tfl::getRange(a).value_or(tfl::Range()).getMagnitude() <
                 tfl::getRange(b).value_or(tfl::Range()).getMagnitude();
        }));
  return causes;
}

/// Gives `op` float weights that lie on its grid.
static void simulateRounding(Operation *op) {
  OpOperand &weights = *getConstantWeights(op);
  tfl::ConstOp exact = tfl::getDenseConstant(weights.get());
  OpBuilder builder(op);
  tfl::ConstOp rounded = roundToNearest(builder, exact, *getWeightGrid(op));
  weights.set(tfl::DequantizeOp::create(builder, op->getLoc(), exact.getType(),
                                        rounded));
}

static FailureOr<Causes> blameWeights(ModuleOp module,
                                      const Reference &reference) {
  Causes causes;
  auto groups = groupByWeights(module);
  for (ArrayRef<Operation *> ops : groups)
    causes.tensors.push_back(getConstantWeights(ops.front())->get());
  auto measure = [&](size_t first, size_t count) -> FailureOr<double> {
    IRMapping mapping;
    OwningOpRef<ModuleOp> trial = cast<ModuleOp>(module->clone(mapping));
    for (ArrayRef<Operation *> ops : ArrayRef(groups).slice(first, count))
      for (Operation *op : ops)
        simulateRounding(mapping.lookup(op));
    FailureOr<Comparison> comparison = reference.compare(*trial);
    if (failed(comparison))
      return failure();
    return comparison->getLoss();
  };
  auto blames =
      bisectLoss(groups.size(), diagnosisTrials, /*wantedShare=*/0, measure);
  if (failed(blames))
    return failure();
  causes.blames = std::move(*blames);
  return causes;
}

LogicalResult litefit::explainPoorAccuracy(ModuleOp prepared,
                                           const Samples &samples,
                                           const Comparison &result,
                                           const AccuracyOptions &options) {
  std::optional<double> sqnr = result.getWorstSqnr();
  if (!sqnr || *sqnr >= poorSqnr)
    return success();
  std::string verdict = llvm::formatv(
      "accuracy is poor: the worst output has an SQNR of {0:f1} dB", *sqnr);
  // Finding the causes would take longer than all the rest.
  if (!options.fullEffort) {
    emitWarning(prepared.getLoc())
        << verdict
        << " on a few samples; try --effort full, which does better or names "
           "the tensors at fault";
    return success();
  }

  auto reference = Reference::compute(prepared, samples.take(diagnosisSamples));
  if (failed(reference))
    return failure();
  FailureOr<Causes> causes = blameActivations(prepared, *reference);
  if (failed(causes))
    return failure();
  // The samples are few, so activations get the benefit of the doubt.
  bool isWeights = causes->getTotal() < result.getLoss() / 4;
  if (isWeights && failed(causes = blameWeights(prepared, *reference)))
    return failure();

  InFlightDiagnostic warning = emitWarning(prepared.getLoc());
  warning << verdict;
  if (causes->getTotal() > 0)
    warning << "; most of the error comes from the "
            << (isWeights ? "weights " : "activations ")
            << causes->describeWorst();
  warning << "; try --min-sqnr 25, which widens only what needs it, or "
          << (isWeights ? "a --scheme with wider weights" : "--scheme int16x8");
  return success();
}

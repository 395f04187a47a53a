//===- RangeSearch.cpp - Ranges that give up extremes for finer steps -----===//

#include "Accuracy/RangeSearch.h"

#include "Accuracy/Channels.h"
#include "Accuracy/Sensitivity.h"
#include "Accuracy/Tune.h"
#include "Calibrate/Observers.h"
#include "Dialect/Values.h"
#include "Quantize/Parameters.h"
#include "Support/Progress.h"

#include <cmath>

using namespace litefit;
using tfl::Range;

static constexpr size_t rankingSamples = 8, rankingTrials = 40;
static constexpr size_t searchSamples = 32, searchTrials = 28;
/// The first cut of an end, and the gentlest that is still tried.
static constexpr float firstCut = 0.6, gentlestCut = 0.8;
/// A cut must gain more than a new draw of the rounding noise could.
static constexpr double requiredGain = 0.9;
/// A tensor with less of the whole loss has too little to give.
static constexpr double negligibleShare = 0.03;

static unsigned getBits(const ScaleGroup &group) {
  return group.type.getStorageTypeIntegralWidth();
}

/// Unlike clampRanges, leaves the channels' means as they were measured.
static bool narrow(Value value, Range bounds) {
  std::optional<Range> before = getKnownRange(value);
  if (!before || (before->min >= bounds.min && before->max <= bounds.max))
    return false;
  tfl::setRange(value, {std::clamp(before->min, bounds.min, bounds.max),
                        std::clamp(before->max, bounds.min, bounds.max)});
  return true;
}

bool litefit::clipByHistograms(ModuleOp module, const Statistics &statistics,
                               double clippingWeight) {
  DenseSet<Value> narrowValues;
  for (const ScaleGroup &group : ScaleGroups::solve(module).groups)
    if (!group.isFixed && getBits(group) == 8)
      narrowValues.insert_range(group.members);

  bool changed = false;
  for (const auto &[probe, id] : listObservations(module)) {
    auto found = statistics.values.find(id);
    std::optional<Range> range = tfl::getRange(probe.value);
    if (probe.intermediate || !range || found == statistics.values.end() ||
        !narrowValues.contains(probe.value))
      continue;
    changed |= narrow(probe.value, found->second.histogram.findLeastErrorRange(
                                       *range, 8, clippingWeight));
  }
  return changed;
}

namespace {
/// The search for one group's range.
struct Suspect {
  size_t group;
  Range range;
  /// With this group alone quantized.
  double loss;
  /// What to try next: a factor for both ends, the low one and the high one.
  /// Above `gentlestCut`, that move is used up.
  std::array<float, 3> cuts = {firstCut, gentlestCut, gentlestCut};
  bool isMeasured = false, isNarrowed = false;

  float *findMove() {
    return llvm::find_if(cuts, [](float cut) { return cut <= gentlestCut; });
  }
  bool isDone() { return findMove() == cuts.end(); }
};
} // namespace

static Suspect makeSuspect(const ScaleGroup &group, const Blame &blame) {
  Suspect suspect{blame.first, getCoveredRange(group.type), blame.loss};
  // With one end near zero, or a symmetric type, there is only one move.
  Range range = suspect.range;
  if (getBits(group) > 8 ||
      std::min(-range.min, range.max) < 0.2 * (range.max - range.min))
    suspect.cuts[1] = suspect.cuts[2] = 1;
  return suspect;
}

/// Makes one trial for `suspect`.
static LogicalResult step(Suspect &suspect, ActivationTrials &trials,
                          const Reference &reference) {
  const ScaleGroup &group = trials.getGroups()[suspect.group];
  float *cut = suspect.findMove();
  Range range = suspect.range;
  if (suspect.isMeasured) {
    // An end near zero has little to give, and often is a hard bound.
    float least = 0.2 * (range.max - range.min);
    if (cut != &suspect.cuts[2] && -range.min >= least)
      range.min *= *cut;
    if (cut != &suspect.cuts[1] && range.max >= least)
      range.max *= *cut;
  }
  FailureOr<double> loss = trials.measure(
      reference, suspect.group,
      getActivationType(group.type.getContext(), range, getBits(group)));
  if (failed(loss))
    return failure();
  if (tune("V", 0))
    llvm::errs() << llvm::formatv(
        "  {0,-50} {1:f2} {2:f2}  {3:f2} dB\n",
        tfl::getTensorName(group.members[0]).take_back(50), range.min,
        range.max, -10 * std::log10(*loss));
  if (!std::exchange(suspect.isMeasured, true)) {
    suspect.loss = *loss;
  } else if (*loss < requiredGain * suspect.loss) {
    suspect.loss = *loss;
    suspect.range = range;
    suspect.isNarrowed = true;
  } else {
    *cut = std::sqrt(*cut);
  }
  return success();
}

FailureOr<bool> litefit::searchRanges(ModuleOp module, const Samples &samples) {
  FailureOr<ActivationTrials> trials =
      ActivationTrials::create(module, samples);
  if (failed(trials))
    return failure();
  if (trials->getGroups().empty())
    return false;
  Progress progress("Searching ranges", rankingTrials / 4 + searchTrials);
  FailureOr<Reference> few =
      Reference::compute(module, samples.take(tune("RS", rankingSamples)));
  if (failed(few))
    return failure();
  FailureOr<std::vector<Blame>> blames =
      trials->rank(*few, tune("RT", rankingTrials));
  FailureOr<Reference> many =
      Reference::compute(module, samples.take(tune("SS", searchSamples)));
  if (failed(blames) || failed(many))
    return failure();
  progress.advance(rankingTrials / 4);

  std::vector<Suspect> suspects;
  double otherLoss = 0;
  for (const Blame &blame : *blames) {
    const ScaleGroup &group = trials->getGroups()[blame.first];
    if (tune("V", 0))
      llvm::errs() << llvm::formatv(
          "{0,-50} #{1}+{2} {3} {4:f2} dB\n",
          tfl::getTensorName(group.members[0]).take_back(50), blame.first,
          blame.count, group.isFixed, -10 * std::log10(blame.loss));
    if (blame.count == 1 && !group.isFixed)
      suspects.push_back(makeSuspect(group, blame));
    else
      otherLoss += blame.loss;
  }

  // Each trial goes to the tensor that hurts most by then.
  for (size_t trial = 0; trial < tune("ST", searchTrials); ++trial) {
    Suspect *worst = nullptr;
    double total = otherLoss;
    for (Suspect &suspect : suspects) {
      total += suspect.loss;
      if (!suspect.isDone() && (!worst || suspect.loss > worst->loss))
        worst = &suspect;
    }
    if (!worst || worst->loss <= negligibleShare * total)
      break;
    if (failed(step(*worst, *trials, *many)))
      return failure();
    progress.advance();
  }

  bool changed = false;
  for (const Suspect &suspect : suspects)
    if (suspect.isNarrowed)
      for (Value member : trials->getGroups()[suspect.group].members)
        changed |= narrow(member, suspect.range);
  return changed;
}

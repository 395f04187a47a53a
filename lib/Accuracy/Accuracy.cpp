//===- Accuracy.cpp - Quantizes a calibrated module with little error -----===//

#include "Accuracy/Accuracy.h"

#include "Accuracy/Channels.h"
#include "Accuracy/FitWeights.h"
#include "Accuracy/Passes.h"
#include "Accuracy/RangeSearch.h"
#include "Accuracy/Tune.h"
#include "Calibrate/Calibrate.h"
#include "Dialect/Precision.h"
#include "Evaluate/Comparison.h"
#include "Quantize/Passes.h"

#include <chrono>
#include <cmath>

using namespace litefit;
using Module = OwningOpRef<ModuleOp>;

/// One sample in this many is held out from all fitting, to judge it.
static constexpr size_t heldOutShare = 4, maxHeldOut = 32;
static constexpr size_t maxFitted = 128, maxFittedFast = 32, maxCounted = 48;
/// With fewer samples there is nothing to hold out or to fit to.
static constexpr size_t minSamples = 8;
/// Clipping errs the same way each time, and later layers don't average that
/// out as they do rounding. How much worse it is depends on the model.
static constexpr double clippingWeights[] = {1, 8};

namespace {
struct Rewrite {
  Technique technique;
  bool (*apply)(ModuleOp);
};
} // namespace

/// The techniques that need no samples, in their order.
static constexpr Rewrite rewrites[] = {
    {Technique::Masks, clampMasks},
    {Technique::Saturation, propagateSaturation},
    {Technique::Pixels, alignPixelInputs},
    {Technique::Centring, centreChannels},
    {Technique::Equalization, equalizeChannels},
    {Technique::PoolToMean, convertGlobalPools}};

/// Returns the techniques that changed something.
static SmallVector<Technique> applyRewrites(ModuleOp module,
                                            const AccuracyOptions &options) {
  SmallVector<Technique> applied;
  for (auto [technique, apply] : rewrites)
    if (options.uses(technique) && apply(module))
      applied.push_back(technique);
  return applied;
}

static bool anyPrecision(ModuleOp module,
                         function_ref<bool(tfl::PrecisionAttr)> holds) {
  auto visit = [&](Operation *op) {
    tfl::PrecisionAttr precision = tfl::getPrecision(op);
    return precision && holds(precision) ? WalkResult::interrupt()
                                         : WalkResult::advance();
  };
  return module.walk(visit).wasInterrupted();
}

static bool hasIntegerActivations(tfl::PrecisionAttr precision) {
  return precision.getActivations() == tfl::NumberFormat::Int8 ||
         precision.getActivations() == tfl::NumberFormat::Int16;
}

static bool hasIntegerWeights(tfl::PrecisionAttr precision) {
  return tfl::getBits(precision.getWeights()) <= 8;
}

static bool hasCoarseWeights(tfl::PrecisionAttr precision) {
  return hasIntegerWeights(precision) &&
         (precision.getActivations() != tfl::NumberFormat::Int8 ||
          precision.getWeights() == tfl::NumberFormat::Int4);
}

/// Whether `a` has less loss than `b` by more than the choice of samples could
/// explain: a paired test at about two standard errors.
static bool isClearlyBetter(const Comparison &a, const Comparison &b) {
  double gain = 0, squares = 0, count = a.sampleLosses.size();
  for (auto [own, other] : llvm::zip_equal(a.sampleLosses, b.sampleLosses)) {
    gain += other - own;
    squares += (other - own) * (other - own);
  }
  return gain > 0 && gain * gain > 4 * (squares - gain * gain / count);
}

namespace {
/// A float module with ranges, and its error once quantized.
struct Candidate {
  Module prepared, quantized;
  Comparison error;
};

/// Tries the techniques one by one, and keeps those that help.
class Search {
public:
  Search(const AccuracyOptions &options, const QuantizeOptions &quantize,
         Samples fitted, Reference heldOut)
      : options(options), quantize(quantize), fitted(std::move(fitted)),
        heldOut(std::move(heldOut)) {}

  FailureOr<Candidate> run(ModuleOp module);

private:
  /// How much a candidate must gain to replace the best so far.
  enum class Bar { ClearGain, AnyGain, NoClearLoss };

  FailureOr<bool> offer(Module module, Bar bar,
                        const Samples *samples = nullptr);
  LogicalResult chooseRewrites(ModuleOp module);
  LogicalResult clipRanges();
  LogicalResult searchRanges();

  const AccuracyOptions &options;
  const QuantizeOptions &quantize;
  Samples fitted;
  Reference heldOut;
  std::optional<Candidate> best;
};
} // namespace

/// Quantizes `module`, and tells whether it is the new best.
FailureOr<bool> Search::offer(Module module, Bar bar, const Samples *samples) {
  FailureOr<Module> prepared = fitWeights(*module, samples, options);
  if (failed(prepared))
    return failure();
  quantizeWeights(*module, quantize);
  FailureOr<Comparison> error = heldOut.compare(*module);
  if (failed(error))
    return failure();
  bool wins =
      !best ||
      (bar == Bar::ClearGain ? isClearlyBetter(*error, best->error)
       : bar == Bar::AnyGain ? error->getLoss() < best->error.getLoss()
                             : !options.uses(Technique::Guard) ||
                                   !isClearlyBetter(best->error, *error));
  if (tune("V", 0))
    llvm::errs() << llvm::formatv("OFFER bar {0} {1:f2} dB {2} at {3:f2}s\n",
                                  int(bar), -10 * std::log10(error->getLoss()),
                                  wins, clock() / 1e6);
  if (wins)
    best = {std::move(*prepared), std::move(module), std::move(*error)};
  return wins;
}

LogicalResult Search::chooseRewrites(ModuleOp module) {
  Module all = module.clone();
  SmallVector<Technique> applied = applyRewrites(*all, options);
  if (failed(offer(std::move(all), Bar::AnyGain)))
    return failure();
  if (!options.uses(Technique::Guard))
    return success();

  AccuracyOptions kept = options;
  for (Technique technique : applied) {
    AccuracyOptions without = kept;
    without.disable(technique);
    Module trial = module.clone();
    applyRewrites(*trial, without);
    if (tune("V", 0))
      llvm::errs() << "without " << techniqueNames[size_t(technique)] << ": ";
    FailureOr<bool> wins = offer(std::move(trial), Bar::ClearGain);
    if (failed(wins))
      return failure();
    if (!*wins)
      continue;
    kept = without;
    emitRemark(module.getLoc())
        << "not using " << techniqueNames[size_t(technique)]
        << ", which hurts this model on held-out samples";
  }
  return success();
}

LogicalResult Search::clipRanges() {
  Module start = best->prepared->clone();
  FailureOr<Statistics> statistics =
      collectStatistics(*start, fitted.take(maxCounted),
                        {.histograms = true, .warnOfSkippedOps = false});
  if (failed(statistics))
    return failure();
  for (double weight : clippingWeights) {
    Module trial = start->clone();
    if (clipByHistograms(*trial, *statistics, weight) &&
        failed(offer(std::move(trial), Bar::AnyGain)))
      return failure();
  }
  return success();
}

LogicalResult Search::searchRanges() {
  Module trial = best->prepared->clone();
  FailureOr<bool> changed = litefit::searchRanges(*trial, fitted);
  if (failed(changed) || !*changed)
    return changed;
  return offer(std::move(trial), Bar::AnyGain);
}

FailureOr<Candidate> Search::run(ModuleOp module) {
  if (failed(chooseRewrites(module)))
    return failure();
  // Without an output to judge by, ranges stay safe.
  if (anyPrecision(module, hasIntegerActivations) &&
      !best->error.outputs.empty()) {
    if (options.uses(Technique::Histograms) && failed(clipRanges()))
      return failure();
    if (options.uses(Technique::RangeSearch) && failed(searchRanges()))
      return failure();
  }
  if ((options.uses(Technique::Rounding) ||
       options.uses(Technique::BiasCorrection)) &&
      failed(offer(best->prepared->clone(), Bar::NoClearLoss, &fitted)))
    return failure();
  return std::move(*best);
}

static FailureOr<Module> quantizeWithSearch(ModuleOp module,
                                            const Samples &samples,
                                            const AccuracyOptions &options,
                                            const QuantizeOptions &quantize) {
  auto [fitted, heldOut] = samples.split(heldOutShare);
  FailureOr<Reference> reference =
      Reference::compute(module, heldOut.take(maxHeldOut));
  if (failed(reference))
    return failure();
  FailureOr<Candidate> best =
      Search(options, quantize, fitted.take(maxFitted), std::move(*reference))
          .run(module);
  if (failed(best))
    return failure();
  module.getBodyRegion().takeBody(best->quantized->getBodyRegion());
  module->setAttrs(best->quantized.get()->getAttrDictionary());
  return std::move(best->prepared);
}

/// The option that rules out a float op before an output; empty if none does.
static StringRef findBanOnWideTails(const QuantizeOptions &quantize) {
  if (quantize.integerOnly)
    return "--integer-only";
  if (quantize.ioType != IoType::Float32)
    return "--io-type";
  return quantize.preferInteger ? "an integer-only --target" : "";
}

FailureOr<Module> litefit::quantizeAccurately(ModuleOp module,
                                              const Samples *samples,
                                              const AccuracyOptions &options,
                                              const QuantizeOptions &quantize) {
  if (options.uses(Technique::WideTails))
    keepMixedOutputsWide(module, findBanOnWideTails(quantize));
  bool canFit = samples && samples->size() >= minSamples &&
                (anyPrecision(module, hasIntegerWeights) ||
                 anyPrecision(module, hasIntegerActivations));
  if (canFit && options.fullEffort)
    return quantizeWithSearch(module, *samples, options, quantize);

  applyRewrites(module, options);
  // Where weights cause most of the error, even a quick fit is worth its time.
  std::optional<Samples> few;
  if (canFit && anyPrecision(module, hasCoarseWeights))
    few = samples->take(maxFittedFast);
  FailureOr<Module> prepared =
      fitWeights(module, few ? &*few : nullptr, options);
  if (succeeded(prepared))
    quantizeWeights(module, quantize);
  return prepared;
}

//===- ApplyStatistics.cpp - Turns statistics into ranges on the IR -------===//

#include "Analysis/Masks.h"
#include "Calibrate/Calibrate.h"
#include "Calibrate/Fingerprint.h"
#include "Calibrate/Observers.h"
#include "Dialect/Values.h"
#include "Support/Error.h"
#include "Support/Files.h"
#include "Support/ShortName.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace litefit;
using tfl::Range;

static constexpr double percentileTail = 1e-4;
/// With fewer, a new input is likely to leave the ranges.
static constexpr int64_t minSamples = 20;
/// An estimate of less is within its own noise.
static constexpr float leastHeadroom = 1.25;

llvm::Expected<Statistics> litefit::readStatistics(StringRef path) {
  llvm::Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  llvm::Expected<Statistics> saved = Statistics::parse(*text);
  if (!saved)
    return makeError(
        "can't use {0}: {1}; make it again with `litefit calibrate`", path,
        toString(saved.takeError()));
  return saved;
}

LogicalResult litefit::mergeStatisticsFile(ModuleOp module, StringRef path,
                                           Statistics &statistics) {
  llvm::Expected<Statistics> saved = readStatistics(path);
  if (!saved)
    return emitError(module.getLoc(), toString(saved.takeError()));
  if (!takeFingerprint(module).matches(saved->model))
    return emitError(module.getLoc())
           << path << " holds the statistics of another model, or of this one "
           << "with another --freeze or --unroll; make it again with "
           << "`litefit calibrate`";
  statistics.merge(*saved);
  return success();
}

static Range chooseRange(const ValueStatistics &value,
                         CalibrationMethod method) {
  switch (method) {
  case CalibrationMethod::Auto:
  case CalibrationMethod::MinMax:
    return value.range;
  case CalibrationMethod::AverageMinMax:
    return {float(value.sumOfMinima / value.samples),
            float(value.sumOfMaxima / value.samples)};
  case CalibrationMethod::Percentile:
    return value.histogram.findPercentileRange(value.range, percentileTail);
  case CalibrationMethod::Mse:
    return value.histogram.findLeastErrorRange(value.range, /*bits=*/8);
  }
  llvm_unreachable("unknown CalibrationMethod");
}

/// The margin by which the channels' records beat their runners-up tells how
/// heavy their tails are (Hill's estimator), and so what more samples would
/// bring.
static float estimateGrowth(const ValueStatistics &statistics) {
  constexpr double expectedInputs = 2500, maxMargin = 4, maxGrowth = 8;
  double logMargins = 0, alive = 0;
  for (auto [channel, runnerUp] : llvm::enumerate(statistics.channelRunnerUp)) {
    double peak = statistics.getChannelPeak(channel);
    if (peak <= 0)
      continue;
    logMargins += std::log(std::min(peak / runnerUp, maxMargin));
    ++alive;
  }
  if (alive == 0)
    return 1;
  return std::clamp(
      std::pow(expectedInputs / statistics.samples, logMargins / alive), 1.0,
      maxGrowth);
}

/// Whether a second sample comes so near the largest value that it is a limit.
static bool isBounded(const ValueStatistics &statistics) {
  constexpr float nearness = 0.95, mostCrest = 2;
  return statistics.getCrest() < mostCrest &&
         llvm::any_of(
             statistics.channelRunnerUp,
             [&](float runnerUp) {
               return runnerUp >= nearness * statistics.range.getMagnitude();
             });
}

/// The factor on an 8-bit range at which a new input's expected clipping and
/// the rounding of all its elements cost least, for a Pareto tail with the
/// index that the largest channels show. Many samples need the less, the more
/// alike they are.
static float estimateHeadroom(const ValueStatistics &statistics) {
  constexpr double heavyCrest = 5, maxMargin = 4, maxHeadroom = 4;
  double logMargins = 0, weights = 0;
  for (auto [channel, runnerUp] : llvm::enumerate(statistics.channelRunnerUp)) {
    double peak = statistics.getChannelPeak(channel);
    if (peak <= 0)
      continue;
    logMargins += peak * peak * std::log(std::min(peak / runnerUp, maxMargin));
    weights += peak * peak;
  }
  if (!(logMargins > 0))
    return 1;
  // At an index of 2 or less the expected error is infinite.
  double index = std::max(weights / logMargins, 2.5);
  double elements = double(statistics.rows) * statistics.channelMin.size();
  constexpr double peakOverNoise = 12 * 128 * 128;
  double factor = std::pow(peakOverNoise / (elements * (index - 1)), 1 / index);
  if (statistics.samples >= minSamples)
    factor = std::min(factor, statistics.getCrest() / heavyCrest);
  return factor > leastHeadroom ? std::min(factor, maxHeadroom) : 1;
}

static void annotate(Value value, Measures measures,
                     const ValueStatistics &statistics, Range range) {
  tfl::setRange(value, range);
  if (measures.rowPeaks && statistics.lowestPeak)
    tfl::setValueAttr(
        value, lowestPeakAttrName,
        Builder(value.getContext()).getF32FloatAttr(*statistics.lowestPeak));
  if (!measures.channels || statistics.channelMin.empty() ||
      statistics.rows == 0)
    return;
  std::vector<float> min, max, mean;
  for (auto [low, high, sum] :
       llvm::zip_equal(statistics.channelMin, statistics.channelMax,
                       statistics.channelSum)) {
    min.push_back(std::clamp(low, range.min, range.max));
    max.push_back(std::clamp(high, range.min, range.max));
    mean.push_back(sum / statistics.rows);
  }
  tfl::setChannelStatistics(value,
                            {min, max, mean, estimateGrowth(statistics)});
}

static void warnOfUnreached(func::FuncOp function) {
  InFlightDiagnostic warning = emitWarning(function->getParentOp()->getLoc());
  StringRef key = tfl::getSignatureKey(function);
  warning << "no sample reached " << (key.empty() ? "subgraph" : "signature")
          << " '" << shortenName(key.empty() ? function.getName() : key)
          << "', so it takes --default-range or else stays float"
          << (key.empty() ? ", with all that depends on it" : "")
          << "; add samples that reach it";
}

LogicalResult litefit::applyStatistics(ModuleOp module,
                                       const Statistics &statistics,
                                       CalibrationMethod method) {
  if (!hasObservers(module) &&
      failed(insertObservers(module, /*histograms=*/false)))
    return failure();
  FailureOr<std::vector<ObservedValue>> observed = listObservedValues(module);
  if (failed(observed))
    return failure();
  eraseObservers(module);

  llvm::MapVector<func::FuncOp, bool> isReached;
  llvm::MapVector<Operation *, SmallVector<Range>> intermediates;
  for (const auto &[observation, measures] : *observed) {
    const auto &[probe, id] = observation;
    Value value = probe.value;
    bool &reached =
        isReached[value.getParentRegion()->getParentOfType<func::FuncOp>()];
    auto found = statistics.values.find(id);
    if (found == statistics.values.end() || found->second.samples == 0)
      continue;
    reached = true;
    if (needsHistograms(method) && found->second.histogram.counts.empty())
      return emitError(module.getLoc())
             << "the statistics have no histogram of " << id
             << "; use --calibration minmax, or `litefit calibrate` again";
    Range range = chooseRange(found->second, method);
    if (!probe.intermediate) {
      annotate(value, measures, found->second, range);
      if (method == CalibrationMethod::Auto && !isBounded(found->second))
        tfl::setValueAttr(
            value, tfl::headroomAttrName,
            Builder(module).getF32FloatAttr(estimateHeadroom(found->second)));
      continue;
    }
    // A gate that the op lacks is never seen, and keeps an empty range.
    SmallVector<Range> &ranges = intermediates[value.getDefiningOp()];
    ranges.resize(*probe.intermediate);
    ranges.push_back(range);
  }
  for (const auto &[op, ranges] : intermediates)
    tfl::setIntermediateRanges(op, ranges);

  for (auto [function, reached] : isReached)
    if (!reached)
      warnOfUnreached(function);
  if (statistics.samples < minSamples)
    emitWarning(module.getLoc())
        << "too few samples: with only " << statistics.samples
        << ", new inputs may fall outside the measured ranges; give 100 or "
           "more";
  return success();
}

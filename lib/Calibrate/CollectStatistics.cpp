//===- CollectStatistics.cpp - Runs the samples past the observers --------===//

#include "Analysis/Masks.h"
#include "Calibrate/Calibrate.h"
#include "Calibrate/Collection.h"
#include "Calibrate/Fingerprint.h"
#include "Calibrate/Observers.h"
#include "Dialect/Values.h"
#include "Evaluate/Runner.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Support/Parallel.h"

#include "llvm/ADT/ScopeExit.h"

#include <atomic>
#include <cmath>
#include <mutex>

using namespace litefit;

/// Stands for an infinite input, as it does in the masks that exporters write.
static constexpr float maskedValue = 1e9;

namespace {
/// What is measured of a value besides its extremes.
struct Plan {
  int64_t channels = 0;
  bool peaks = false;
  bool histogram = false;
  bool isInput = false;
};

using SampleStatistics = std::vector<ValueStatistics>;

/// Adds samples up in their own order, whichever worker finishes first, since
/// sums of floats depend on it.
class OrderedTotal {
public:
  explicit OrderedTotal(size_t values) : total(values), peakPositions(values) {}

  /// Blank statistics, whose vectors may have room from an earlier sample.
  SampleStatistics begin();
  void finish(size_t position, SampleStatistics sample);

  SampleStatistics total;
  /// By value, the sample in which it has its largest magnitude.
  std::vector<size_t> peakPositions;

private:
  std::mutex mutex;
  size_t next = 0;
  std::map<size_t, SampleStatistics> waiting;
  std::vector<SampleStatistics> spare;
};

/// Measures tensors on one thread.
struct Recorder {
  void record(const Tensor &tensor, Plan plan, ValueStatistics &sample,
              Histogram &histogram);

  std::vector<Histogram> histograms;

private:
  bool measure(ArrayRef<float> values, int64_t channels);

  ValueStatistics latest;
  std::vector<float> sums, finite;
};
} // namespace

SampleStatistics OrderedTotal::begin() {
  std::lock_guard lock(mutex);
  if (spare.empty())
    return SampleStatistics(total.size());
  SampleStatistics sample = std::move(spare.back());
  spare.pop_back();
  return sample;
}

void OrderedTotal::finish(size_t position, SampleStatistics sample) {
  std::lock_guard lock(mutex);
  waiting.emplace(position, std::move(sample));
  while (auto node = waiting.extract(next)) {
    for (auto [sum, value, peakPosition] :
         llvm::zip_equal(total, node.mapped(), peakPositions)) {
      if (value.samples && (!sum.samples || value.range.getMagnitude() >
                                                sum.range.getMagnitude()))
        peakPosition = next;
      sum.merge(value);
      value.samples = 0;
    }
    spare.push_back(std::move(node.mapped()));
    ++next;
  }
}

static std::optional<float> findLowestPeak(const Tensor &tensor) {
  std::optional<float> lowest;
  int64_t length = tensor.getRank() ? tensor.getShape().back() : 1;
  for (int64_t first = 0; first < tensor.size(); first += length) {
    ArrayRef<float> row = tensor.floats().slice(first, length);
    Extremes extremes = findExtremes(row);
    float peak = extremes.finite ? extremes.max : *llvm::max_element(row);
    if (peak > maskSentinel && std::isfinite(peak))
      lowest = std::min(lowest.value_or(peak), peak);
  }
  return lowest;
}

/// Fills `latest`, unless some value is not finite.
bool Recorder::measure(ArrayRef<float> values, int64_t channels) {
  latest.channelMin.resize(channels);
  latest.channelMax.resize(channels);
  latest.channelSum.resize(channels);
  latest.channelRunnerUp.resize(channels);
  latest.rows = channels ? values.size() / channels : 0;
  if (channels == 0) {
    Extremes extremes = findExtremes(values);
    latest.range = {extremes.min, extremes.max};
    return extremes.finite;
  }
  sums.resize(channels);
  if (!measureChannels(values, latest.channelMin, latest.channelMax, sums))
    return false;
  llvm::copy(sums, latest.channelSum.begin());
  latest.range = {findExtremes(latest.channelMin).min,
                  findExtremes(latest.channelMax).max};
  return findExtremes(sums).finite;
}

void Recorder::record(const Tensor &tensor, Plan plan, ValueStatistics &sample,
                      Histogram &histogram) {
  if (!tensor.isFloat() || tensor.size() == 0)
    return;
  ArrayRef<float> values = tensor.floats();
  bool hasChannels =
      tensor.getRank() > 0 && tensor.getShape().back() == plan.channels;
  if (!measure(values, hasChannels ? plan.channels : 0)) {
    finite.clear();
    llvm::copy_if(values, std::back_inserter(finite),
                  [](float value) { return std::isfinite(value); });
    // Only the samples can show that an input is a mask.
    if (plan.isInput)
      for (float infinity : {-INFINITY, INFINITY})
        if (llvm::is_contained(values, infinity))
          finite.push_back(std::copysign(maskedValue, infinity));
    values = finite;
    if (values.empty() || !measure(values, 0))
      return;
  }
  if (plan.histogram)
    histogram.add(values, latest.range);
  latest.lowestPeak = plan.peaks ? findLowestPeak(tensor) : std::nullopt;

  // The iterations of a loop are all one sample.
  latest.samples = 1;
  sample.merge(latest);
  sample.samples = 1;
  llvm::fill(sample.channelRunnerUp, 0.0f);
  sample.sumOfMinima = sample.range.min;
  sample.sumOfMaxima = sample.range.max;
}

static Plan makePlan(const ObservedValue &observed) {
  Value value = observed.observation.probe.value;
  Plan plan{.peaks = observed.measures.rowPeaks,
            .histogram = observed.measures.histogram,
            .isInput = isa<BlockArgument>(value)};
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (observed.measures.channels && type && type.getRank() > 0)
    plan.channels = std::max<int64_t>(type.getShape().back(), 0);
  return plan;
}

/// The few samples in which some value goes furthest beyond its usual size.
static Samples findExtremeSamples(const OrderedTotal &ordered,
                                  const Samples &samples) {
  constexpr size_t count = 4;
  std::vector<double> crests(samples.size());
  for (auto [value, position] :
       llvm::zip_equal(ordered.total, ordered.peakPositions))
    if (value.samples)
      crests[position] = std::max(crests[position], value.getCrest());
  llvm::BitVector chosen(samples.size());
  while (chosen.count() < std::min(count, samples.size())) {
    auto highest = llvm::max_element(crests);
    chosen.set(highest - crests.begin());
    *highest = -1;
  }
  return samples.select(chosen);
}

using RunSamples = function_ref<LogicalResult(ProgramOptions, SampleRecorder)>;

/// `inspect` sees the totals, while they still tell where each peak was.
static FailureOr<Statistics>
collect(ModuleOp module, bool histograms, RunSamples runSamples,
        function_ref<void(const OrderedTotal &)> inspect) {
  bool ownsObservers = !hasObservers(module);
  llvm::scope_exit restore([&] {
    if (ownsObservers)
      eraseObservers(module);
  });
  if (ownsObservers && failed(insertObservers(module, /*histograms=*/false)))
    return failure();
  FailureOr<std::vector<ObservedValue>> observed = listObservedValues(module);
  if (failed(observed))
    return failure();

  ProgramOptions program;
  std::vector<Plan> plans;
  for (ObservedValue &value : *observed) {
    value.measures.histogram |= histograms;
    program.probes.push_back(value.observation.probe);
    plans.push_back(makePlan(value));
  }

  std::vector<Recorder> recorders(getWorkerCount());
  for (Recorder &recorder : recorders)
    recorder.histograms.resize(plans.size());
  OrderedTotal ordered(plans.size());
  std::atomic<int64_t> count = 0;
  auto record = [&](size_t position, unsigned worker,
                    function_ref<llvm::Error(Observer)> run) {
    Recorder &recorder = recorders[worker];
    SampleStatistics sample = ordered.begin();
    llvm::Error error = run([&](unsigned probe, const Tensor &tensor) {
      recorder.record(tensor, plans[probe], sample[probe],
                      recorder.histograms[probe]);
    });
    ordered.finish(position, std::move(sample));
    ++count;
    return error;
  };
  if (failed(runSamples(std::move(program), record)))
    return failure();
  inspect(ordered);

  Statistics statistics{takeFingerprint(module), count};
  for (auto [probe, value] : llvm::enumerate(ordered.total)) {
    if (value.samples == 0)
      continue;
    if (plans[probe].histogram)
      for (Recorder &recorder : recorders)
        value.histogram.merge(std::move(recorder.histograms[probe]));
    statistics.values[(*observed)[probe].observation.id] = std::move(value);
  }
  return statistics;
}

FailureOr<Statistics> litefit::collectStatistics(ModuleOp module,
                                                 bool histograms,
                                                 RunSamples runSamples) {
  return collect(module, histograms, runSamples, [](const OrderedTotal &) {});
}

FailureOr<Statistics> litefit::collectStatistics(ModuleOp module,
                                                 const Samples &samples,
                                                 CollectionOptions options) {
  auto runSamples = [&](ProgramOptions program, SampleRecorder record) {
    FailureOr<Runner> runner = Runner::create(module, samples, program);
    auto run = [&](size_t position, unsigned worker) {
      return record(position, worker, [&](Observer observer) {
        auto outputs = runner->run(samples, position, worker, observer);
        return outputs && options.evaluator
                   ? options.evaluator->keep(samples.getId(position), *outputs)
                   : outputs.takeError();
      });
    };
    if (failed(runner) || failed(samples.forEach("Calibrating", run)))
      return failure();
    if (options.warnOfSkippedOps)
      for (const SkippedOp &skipped : runner->getProgram().getSkippedOps())
        emitWarning(module.getLoc())
            << "can't run " << tfl::describe(skipped.op) << ": "
            << skipped.reason
            << "; what depends on it is not calibrated, and stays float unless "
               "--default-range is given";
    return success();
  };
  FailureOr<Statistics> statistics =
      collect(module, options.histograms, runSamples, [&](const auto &ordered) {
        // A frame of a sequence can't be run alone.
        if (options.findsExtremes && !samples.isSequence())
          options.evaluator->setExtremeSamples(
              findExtremeSamples(ordered, samples));
      });
  if (failed(statistics))
    return failure();

  if (std::optional<Samples> apart = samples.getResetVariant()) {
    FailureOr<Statistics> reset = collectStatistics(
        module, *apart,
        {.histograms = options.histograms, .warnOfSkippedOps = false});
    if (failed(reset))
      return failure();
    reset->samples = 0;
    statistics->merge(*reset);
  }
  return statistics;
}

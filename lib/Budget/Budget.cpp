//===- Budget.cpp - The cheapest model that meets a budget ----------------===//
//
// The search works on predictions. Its choice is then really built and measured
// on held-out samples, and what the prediction got wrong moves the next aim.
//
//===----------------------------------------------------------------------===//

#include "Budget/Budget.h"

#include "Accuracy/Accuracy.h"
#include "Analysis/Attention.h"
#include "Budget/Sites.h"
#include "Dialect/BlobStore.h"
#include "Dialect/Precision.h"
#include "Evaluate/Evaluator.h"
#include "Place/OfflinePlan.h"
#include "Quantize/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace litefit;
using namespace litefit::budget;

static constexpr size_t mostMeasured = 256;
/// Half a decibel, for the difference between one set of samples and another.
static constexpr double lossMargin = 1.12;
/// A model that meets the budget with less to spare is not worth improving.
static constexpr double enoughSpare = 2;
/// How much time, as a share, doubling the file's size is worth.
static constexpr double sizeWeight = 0.05;
/// The same for a layer in int16. Fewer devices run one than the target shows,
/// so none is widened just because it is small.
static constexpr double int16LayerWeight = 0.05;
/// About the most that tiling divides the live activations by.
static constexpr double tilingGain = 4;
static constexpr int mostDrafts = 8, mostBuilds = 6;

namespace {
struct Accuracy {
  double sqnr;
  /// What fresh samples can be trusted to reach, by the spread among these.
  double sqnrBound;
  std::optional<double> drop;
  bool dropIsOfTop1 = false;
  /// The same for the drop, and what it would be if no answer had changed.
  double dropBound = 0, leastDropBound = 0;
};

struct Attempt {
  BuiltModel model;
  Accuracy accuracy;
  Cost predicted;
  /// The loss as a multiple of what the budget allows.
  double excess;
  /// The same for the resource that is furthest over its limit.
  double overrun;

  bool fits() const { return overrun <= 1; }
  bool isMet() const { return fits() && excess <= 1; }
};

} // namespace

/// Measures on the module as the techniques that need no samples leave it.
static FailureOr<NoiseProfile> measureNoise(ModuleOp module,
                                            Evaluator &evaluator,
                                            const QuantizeOptions &options) {
  unsigned sites = numberSites(module);
  tfl::ConstantScope scope(module);
  OwningOpRef<ModuleOp> trial = module.clone();
  // Ops that are wide already get the float MULs that they will have.
  auto findWide = [](Operation *op) {
    return tfl::getPrecision(op) ? WalkResult::interrupt()
                                 : WalkResult::advance();
  };
  bool addsFloat =
      options.allowsFloat() && trial->walk(findWide).wasInterrupted();
  if (failed(prepareDraft(*trial, {}, {.preferInteger = !addsFloat})))
    return failure();
  return NoiseProfile::measure(*trial, sites, evaluator);
}

FailureOr<Planner> Planner::create(ModuleOp module, Evaluator &evaluator,
                                   const Budget &budget,
                                   const Platform &platform,
                                   const QuantizeOptions &options,
                                   bool inStages) {
  const Samples &samples = evaluator.getSamples();
  if (samples.size() < Budget::fewestSamples)
    return emitError(module.getLoc())
           << "a budget needs at least " << Budget::fewestSamples
           << " samples, to search on some and confirm on others; --data has "
           << samples.size();
  Planner planner;
  planner.module = module.clone();
  planner.evaluator = &evaluator;
  FailureOr<NoiseProfile> noise =
      measureNoise(*planner.module, evaluator, options);
  if (failed(noise))
    return failure();
  // The estimate misses most of what int4 costs a transformer, whose inputs
  // have outliers. Without one, int4 is not offered.
  if (!budget.maxBytes && !findAttentions(module).empty())
    llvm::fill(noise->weights, std::nullopt);
  // A microcontroller's spare RAM is no reason to compute in float.
  bool isTiled = budget.maxRam && plansArena(platform);
  Offer offer = {.floats = !isTiled || budget.limitsAccuracy() ||
                           !needsRanges(options.scheme),
                 .perTensor = budget.maxBytes.has_value(),
                 .anyDevice = inStages};
  FailureOr<Choices> choices =
      Choices::list(*planner.module, *noise, platform, options, offer);
  if (failed(choices))
    return failure();
  planner.choices = std::move(*choices);
  planner.ramGain = isTiled ? tilingGain : 1;
  planner.hasFloatIo = options.ioType == IoType::Float32;
  return planner;
}

class Planner::Search {
public:
  Search(const Planner &planner, const Budget &budget, ModelBuilder build);

  /// The best of at most so many models, be it short of the budget.
  FailureOr<Attempt> run(int allowedBuilds);
  /// Keeps what `refine` makes of `best`, unless that is worse.
  LogicalResult improve(Attempt &best, ModelRefiner refine);
  BudgetResult describe(Attempt chosen);
  std::vector<TradeOff> traceCurve(const Attempt &chosen);
  LogicalResult explainFailure(const Attempt &nearest);

private:
  FailureOr<BuiltModel> buildModel(const Assignment &assignment,
                                   Evaluator *fitted);
  FailureOr<Accuracy> measure(ModuleOp model);
  LogicalResult measureDrop(ModuleOp model, Accuracy &accuracy);
  double getExcess(const Accuracy &accuracy) const;
  double getOverrun(const BuiltModel &model) const;
  void correctPredictions(const BuiltModel &model,
                          const Assignment &assignment);
  FailureOr<Assignment> choose();
  FailureOr<Attempt> judge(FailureOr<BuiltModel> model, const Cost &predicted);

  const Planner &planner;
  ModuleOp module = *planner.module;
  Evaluator &evaluator = *planner.evaluator;
  const Budget &budget;
  ModelBuilder build;
  bool trustsLabels = budget.maxDrop.has_value();
  Problem problem;
  Goal goal;
  /// What `problem` was limited to; lower than the budget if that proved loose.
  double ramAim = budget.maxRam ? *budget.maxRam * planner.ramGain : INFINITY;
  int ramMisses = 0;
  /// Whether a model has been built, which shows what predictions leave out.
  bool isInformed = false;
};

Planner::Search::Search(const Planner &planner, const Budget &budget,
                        ModelBuilder build)
    : planner(planner), budget(budget), build(build) {
  problem = limitRam(planner.choices.problem, ramAim);

  // Costs are weighed as shares of those of the coarsest model.
  Cost unit = evaluate(problem, Assignment(problem.sites.size()));
  double time = 1 / std::max(unit.time, 1e-9);
  goal.weights = {.time = time,
                  .bytes = sizeWeight / std::max(unit.bytes, 1.0),
                  .int16Layers = int16LayerWeight};
  if (budget.maxBytes)
    goal.maxBytes = *budget.maxBytes;
  goal.maxTime = budget.maxMicroseconds.value_or(INFINITY);
  if (budget.minSqnr)
    goal.maxLoss = toLoss(*budget.minSqnr) / lossMargin;
  // A first guess: classifiers lose about a point at 25 dB, and the drop grows
  // with the amplitude of the noise.
  if (budget.maxDrop)
    goal.maxLoss =
        std::min(goal.maxLoss, toLoss(25) * *budget.maxDrop * *budget.maxDrop);
  // Time then only breaks ties, at a loss that nobody can see.
  if (!budget.limitsAccuracy())
    goal.weights = {.time = toLoss(80) * time, .loss = 1};
}

FailureOr<BuiltModel> Planner::Search::buildModel(const Assignment &assignment,
                                                  Evaluator *fitted) {
  OwningOpRef<ModuleOp> trial = module.clone();
  planner.choices.apply(problem, assignment, *trial);
  eraseSiteNumbers(*trial);
  return buildCandidate(build, std::move(trial), fitted);
}

FailureOr<Accuracy> Planner::Search::measure(ModuleOp model) {
  FailureOr<Comparison> error =
      evaluator.measure(model, Split::Test, mostMeasured);
  if (failed(error))
    return failure();
  if (error->outputs.empty())
    return emitError(module.getLoc())
           << "no output can be computed, so a budget can't be judged; use a "
              "--recipe instead";
  Accuracy accuracy = {error->getWorstSqnr(), error->getWorstSqnrBound()};
  // A rare sample can outweigh all that are held out.
  if (budget.minSqnr && accuracy.sqnrBound >= *budget.minSqnr) {
    if (failed(error = evaluator.measure(model, Split::Train, mostMeasured)))
      return failure();
    accuracy.sqnr = std::min(accuracy.sqnr, error->getWorstSqnr());
    accuracy.sqnrBound =
        std::min(accuracy.sqnrBound, error->getWorstSqnrBound());
  }
  if (budget.maxDrop && failed(measureDrop(model, accuracy)))
    return failure();
  return accuracy;
}

LogicalResult Planner::Search::measureDrop(ModuleOp model, Accuracy &accuracy) {
  const Samples &heldOut = evaluator.getSamples(Split::Test);
  FailureOr<Comparison> comparison = compareModels(module, model, heldOut);
  if (failed(comparison))
    return failure();
  trustsLabels = trustsLabels && checkLabels(heldOut, *comparison);
  accuracy.dropIsOfTop1 =
      trustsLabels && llvm::any_of(comparison->outputs, [](auto &output) {
        return output.labelled > 0;
      });
  for (const OutputError &output : comparison->outputs) {
    int64_t count = accuracy.dropIsOfTop1 ? output.labelled : output.answers;
    if (count == 0)
      continue;
    double changed = output.answers - output.agreeing, point = 100.0 / count;
    double lost = accuracy.dropIsOfTop1
                      ? output.referenceCorrect - output.correct
                      : changed;
    accuracy.drop = std::max(accuracy.drop.value_or(-100), lost * point);
    // Two standard errors of a count of rare events, which is never surely 0.
    accuracy.dropBound =
        std::max(accuracy.dropBound,
                 (std::max(lost, 0.0) + 2 * std::sqrt(changed + 1)) * point);
    accuracy.leastDropBound = std::max(accuracy.leastDropBound, 2 * point);
  }
  if (accuracy.drop)
    return success();
  return emitError(module.getLoc())
         << "--max-drop needs an output with a score for each class along its "
            "last axis; use --min-sqnr";
}

double Planner::Search::getExcess(const Accuracy &accuracy) const {
  double excess = 0;
  if (budget.minSqnr)
    excess = toLoss(accuracy.sqnrBound) / toLoss(*budget.minSqnr);
  if (budget.maxDrop) {
    // Where the samples can't show so small a drop, no answer may change.
    double ratio =
        accuracy.dropBound / std::max(*budget.maxDrop, accuracy.leastDropBound);
    excess = std::max(excess, ratio * ratio);
  }
  return excess;
}

double Planner::Search::getOverrun(const BuiltModel &model) const {
  auto getRatio = [](double amount, auto limit) {
    return limit ? amount / *limit : 0;
  };
  return std::max({getRatio(model.bytes, budget.maxBytes),
                   getRatio(model.getRam(), budget.maxRam),
                   getRatio(model.microseconds, budget.maxMicroseconds)});
}

void Planner::Search::correctPredictions(const BuiltModel &model,
                                         const Assignment &assignment) {
  Cost predicted = evaluate(problem, assignment);
  double unpredicted = problem.fixed.bytes + (model.bytes - predicted.bytes);
  if (budget.maxBytes && model.bytes > *budget.maxBytes && isInformed)
    goal.maxBytes *= 0.998;
  if (std::optional<double> limit = budget.maxMicroseconds) {
    // Conditioning adds ops and changes others, so the time is off by a share.
    double aim = *limit * predicted.time / std::max(model.microseconds, 1e-9);
    if (!isInformed)
      goal.maxTime = aim;
    else if (model.microseconds > *limit)
      goal.maxTime = 0.98 * std::min(aim, goal.maxTime);
  }
  if (budget.maxRam && model.getRam() > *budget.maxRam) {
    // An arena's persistent data doesn't shrink with the activations.
    double room = double(*budget.maxRam) - model.getRam() + model.peakRam;
    ramAim *= std::clamp(room / std::max<double>(model.peakRam, 1), 0.0, 0.8);
    // Even a small wide op costs the records of its conversions.
    if (++ramMisses == mostDrafts)
      ramAim = 0;
    problem = limitRam(planner.choices.problem, ramAim);
  }
  problem.fixed.bytes = unpredicted;
  isInformed = true;
}

/// An assignment for the present goal whose draft fits, if one is found.
FailureOr<Assignment> Planner::Search::choose() {
  for (int draft = 0;; ++draft) {
    Assignment assignment = anneal(problem, goal);
    if (!budget.limitsResources() || draft == mostDrafts)
      return assignment;
    tfl::ConstantScope scope(module);
    FailureOr<BuiltModel> model = buildModel(assignment, nullptr);
    if (failed(model))
      return failure();
    // The first draft only tells what the predictions leave out.
    bool counts = isInformed || (!budget.maxBytes && !budget.maxMicroseconds);
    correctPredictions(*model, assignment);
    if (counts && getOverrun(*model) <= 1)
      return assignment;
  }
}

FailureOr<Attempt> Planner::Search::judge(FailureOr<BuiltModel> model,
                                          const Cost &predicted) {
  if (failed(model))
    return failure();
  FailureOr<Accuracy> accuracy = measure(*model->module);
  if (failed(accuracy))
    return failure();
  double overrun = getOverrun(*model);
  return Attempt{std::move(*model), *accuracy, predicted, getExcess(*accuracy),
                 overrun};
}

std::vector<TradeOff> Planner::Search::traceCurve(const Attempt &chosen) {
  double sqnr = chosen.accuracy.sqnr, bytes = chosen.model.bytes;
  double time = chosen.model.microseconds;
  std::vector<TradeOff> curve = {{sqnr, bytes, time, true}};
  double correction =
      chosen.predicted.loss > 0 ? toLoss(sqnr) / chosen.predicted.loss : 1;
  for (int step : {-4, -3, -2, -1, 1, 2, 3, 4}) {
    Goal other = {goal.weights};
    if (budget.limitsAccuracy())
      other.maxLoss = toLoss(std::min(sqnr, 60.0) + 3 * step) / correction;
    else if (budget.maxMicroseconds)
      other.maxTime = chosen.predicted.time * std::pow(1.12, step);
    else
      other.maxBytes = bytes * std::pow(1.12, step);
    constexpr unsigned fewMoves = 300;
    Cost cost = evaluate(problem, anneal(problem, other, fewMoves));
    TradeOff point = {computeSqnr(1, cost.loss * correction), cost.bytes,
                      cost.time * time / std::max(chosen.predicted.time, 1e-9)};
    if (llvm::none_of(curve, [&](const TradeOff &known) {
          return std::abs(known.sqnr - point.sqnr) < 0.1;
        }))
      curve.push_back(point);
  }
  llvm::sort(curve, [](auto &a, auto &b) { return a.sqnr < b.sqnr; });
  return curve;
}

LogicalResult Planner::Search::explainFailure(const Attempt &nearest) {
  SmallVector<std::string> reached = {
      llvm::formatv("{0:f1} dB", nearest.accuracy.sqnrBound)};
  if (budget.maxDrop)
    reached.push_back(
        llvm::formatv("a drop of {0:f1} points", nearest.accuracy.dropBound));
  reached.push_back(llvm::formatv("{0} bytes", nearest.model.bytes));
  if (budget.maxRam)
    reached.push_back(
        llvm::formatv("{0} bytes of RAM", nearest.model.getRam()));
  if (budget.maxMicroseconds)
    reached.push_back(llvm::formatv("a predicted {0:F3} ms",
                                    nearest.model.microseconds / 1000));
  bool lacksRam = budget.maxRam && nearest.model.getRam() > *budget.maxRam;
  return emitError(module.getLoc())
         << "the budget can't be met; the best reached is "
         << llvm::join(reached, ", ") << "; loosen the budget"
         << (lacksRam && planner.hasFloatIo
                 ? ", or keep float inputs out of RAM with --io-type int8"
                 : "");
}

FailureOr<Attempt> Planner::Search::run(int allowedBuilds) {
  // Met before unmet; then the cheaper of those met, and the nearer of others.
  auto getRank = [&](const Attempt &attempt) {
    return std::tuple(!attempt.fits(), !attempt.isMet(),
                      attempt.isMet()  ? goal.getObjective(attempt.predicted)
                      : attempt.fits() ? attempt.excess
                                       : attempt.overrun);
  };
  std::optional<Attempt> best;
  std::vector<Assignment> tried;
  for (int builds = 1; builds <= allowedBuilds; ++builds) {
    FailureOr<Assignment> assignment = choose();
    if (failed(assignment))
      return failure();
    if (llvm::is_contained(tried, *assignment))
      break;
    tried.push_back(*assignment);
    FailureOr<Attempt> latest = judge(buildModel(*assignment, &evaluator),
                                      evaluate(problem, *assignment));
    if (failed(latest))
      return failure();
    correctPredictions(latest->model, *assignment);

    // The margin in dB doubles with each build. The last build aims at zero
    // loss.
    double caution =
        latest->isMet() ? lossMargin : std::pow(lossMargin, 1 << builds);
    bool hasSpare = budget.limitsAccuracy() && latest->excess * enoughSpare < 1;
    if (budget.limitsAccuracy() && (latest->excess > 1 || hasSpare))
      goal.maxLoss = builds + 1 == mostBuilds
                         ? 0
                         : std::min(latest->predicted.loss, goal.maxLoss) /
                               latest->excess / caution;
    if (!best || getRank(*latest) < getRank(*best))
      best = std::move(*latest);
    if (best->isMet() && (builds > 1 || !hasSpare))
      break;
  }
  return std::move(*best);
}

LogicalResult Planner::Search::improve(Attempt &best, ModelRefiner refine) {
  FailureOr<Attempt> refined = judge(refine(best.model), best.predicted);
  if (succeeded(refined) && refined->isMet() &&
      (!best.isMet() || refined->accuracy.sqnr >= best.accuracy.sqnr)) {
    refined->model.diagnostics = std::move(best.model.diagnostics);
    best = std::move(*refined);
  }
  return refined;
}

BudgetResult Planner::Search::describe(Attempt chosen) {
  const Accuracy &accuracy = chosen.accuracy;
  BudgetResult result = {.model = std::move(chosen.model),
                         .heldOutSamples =
                             evaluator.getSamples(Split::Test).size(),
                         .sqnr = accuracy.sqnr,
                         .drop = accuracy.drop,
                         .dropIsOfTop1 = accuracy.dropIsOfTop1};
  if (budget.maxDrop && accuracy.leastDropBound > *budget.maxDrop)
    result.unconfirmedDrop = accuracy.leastDropBound;
  return result;
}

FailureOr<BudgetResult> Planner::meet(const Budget &budget, ModelBuilder build,
                                      ModelRefiner refine) const {
  Search search(*this, budget, build);
  FailureOr<Attempt> best = search.run(mostBuilds);
  if (failed(best) ||
      (refine && best->fits() && failed(search.improve(*best, refine))))
    return failure();
  if (!best->isMet())
    return search.explainFailure(*best);
  std::vector<TradeOff> curve = search.traceCurve(*best);
  BudgetResult result = search.describe(std::move(*best));
  result.curve = std::move(curve);
  return result;
}

FailureOr<std::optional<BudgetResult>>
Planner::tryToMeet(const Budget &budget, ModelBuilder build) const {
  // A search that has met its budget by then goes no further.
  constexpr int fewBuilds = 2;
  Search search(*this, budget, build);
  FailureOr<Attempt> best = search.run(fewBuilds);
  if (failed(best))
    return failure();
  return best->isMet() ? std::optional(search.describe(std::move(*best)))
                       : std::nullopt;
}

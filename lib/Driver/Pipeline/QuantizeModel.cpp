//===- QuantizeModel.cpp - From a simplified model to a finished one ------===//

#include "Accuracy/Passes.h"
#include "Budget/Widening.h"
#include "Calibrate/Passes.h"
#include "Driver/Pipeline/AccuracyGate.h"
#include "Driver/Pipeline/AppliedScheme.h"
#include "Driver/Pipeline/ArenaBudget.h"
#include "Driver/Pipeline/BlockForms.h"
#include "Driver/Pipeline/Budgeting.h"
#include "Driver/Pipeline/OldRuntime.h"
#include "Driver/Pipeline/Passes.h"
#include "Driver/Pipeline/Placing.h"
#include "Driver/Pipeline/TargetLimits.h"
#include "Driver/Reports.h"
#include "Language/Passes.h"
#include "Place/Passes.h"
#include "Quantize/Passes.h"
#include "Transformer/Passes.h"

#include "Dialect/Values.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

namespace litefit {
#define GEN_PASS_DEF_QUANTIZEMODELPASS
#include "Driver/Pipeline/Passes.h.inc"
} // namespace litefit

using namespace litefit;

/// With fewer samples, the ranges can't spare any.
static constexpr size_t fewestWithTest = 32;
static constexpr size_t samplesForPage = 128;

static size_t getSamplesPerTest(const CompileOptions &options, size_t samples) {
  if (options.budget.isSet())
    return options.budget.getSamplesPerTest();
  if (samples < fewestWithTest)
    return 0;
  return options.effort == Effort::Fast ? 8 : 4;
}

/// Enough for the summary's estimate, and little beside calibration.
static size_t countTestSamples(ModuleOp module, const CompileOptions &options) {
  auto isLarge = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() &&
           tensor.getNumElements() >= 1 << 16;
  };
  bool settlesSoon =
      llvm::all_of(tfl::getEntryPoints(module), [&](func::FuncOp function) {
        return llvm::all_of(function.getResultTypes(), isLarge);
      });
  return (options.effort == Effort::Fast ? 8 : 64) / (settlesSoon ? 4 : 1);
}

static void swapContents(ModuleOp first, ModuleOp second) {
  Region held;
  held.takeBody(first.getBodyRegion());
  first.getBodyRegion().takeBody(second.getBodyRegion());
  second.getBodyRegion().takeBody(held);
  DictionaryAttr attributes = first->getAttrDictionary();
  first->setAttrs(second->getAttrDictionary());
  second->setAttrs(attributes);
}

namespace {
class QuantizeModelPass
    : public litefit::impl::QuantizeModelPassBase<QuantizeModelPass> {
public:
  using Base::Base;
  explicit QuantizeModelPass(std::shared_ptr<CompileState> state)
      : state(std::move(state)) {}

  void runOnOperation() override {
    if (!(state && state->isFinished) && failed(run()))
      signalPassFailure();
  }

private:
  LogicalResult run();
  LogicalResult runPhase(function_ref<void(OpPassManager &)> build);
  LogicalResult restrictOptions();
  LogicalResult openSamples();
  LogicalResult rewriteBlocks();
  LogicalResult calibrate();
  FailureOr<WideningResult> search();
  FailureOr<WideningResult> quantize();
  FailureOr<WideningResult> quantizeForArena();
  FailureOr<BuiltModel> finish(OwningOpRef<ModuleOp> candidate,
                               Evaluator *evaluator);
  FailureOr<BuiltModel> reconstruct(const BuiltModel &model);
  LogicalResult reconstructIfBetter(WideningResult &result);
  void addFinishingPasses(OpPassManager &pm);

  Evaluator *getEvaluator() {
    return state->evaluator ? &*state->evaluator : nullptr;
  }

  std::shared_ptr<CompileState> state;
  bool hasKnownFault = false;
  std::optional<BlockForm> blockForm;
};
} // namespace

LogicalResult
QuantizeModelPass::runPhase(function_ref<void(OpPassManager &)> build) {
  OpPassManager passes(ModuleOp::getOperationName());
  build(passes);
  return runPipeline(passes, getOperation());
}

/// Restricts precisions to those that the runtime version and targets allow.
LogicalResult QuantizeModelPass::restrictOptions() {
  CompileOptions &options = state->options;
  if (options.runtimeVersion)
    restrictToRelease(*options.runtimeVersion, options.quantize);
  return state->platform ? restrictToTargets(*state->platform, options.quantize,
                                             getOperation().getLoc())
                         : success();
}

LogicalResult QuantizeModelPass::openSamples() {
  const CompileOptions &options = state->options;
  if (options.samples.data.paths.empty())
    return success();
  FailureOr<Samples> samples = Samples::open(getOperation(), options.samples);
  if (failed(samples))
    return failure();
  state->evaluator.emplace(getOperation(), *samples,
                           getSamplesPerTest(options, samples->size()));
  return success();
}

LogicalResult QuantizeModelPass::rewriteBlocks() {
  CompileOptions &options = state->options;
  FailureOr<std::optional<BlockForm>> form =
      chooseBlockForm(getOperation(), *state);
  if (failed(form) || !(blockForm = *form))
    return form;
  options.quantize.preferInt16 |= blockForm == BlockForm::Mixed;
  if (!mayRewriteBlocks(getOperation(), *state))
    return success();
  getEvaluator()->expectNoOutputs();
  return runPhase([&](OpPassManager &pm) {
    buildBlockPipeline(pm, {options.accuracy, options.quantize, getEvaluator()},
                       *blockForm);
  });
}

LogicalResult QuantizeModelPass::calibrate() {
  const CompileOptions &options = state->options;
  const QuantizeOptions &quantize = options.quantize;
  if (!needsRanges(quantize.scheme) && !options.budget.isSet() &&
      quantize.ioType == IoType::Float32)
    return success();

  if (state->isCalibratedOnText)
    return success();

  ModuleOp module = getOperation();
  bool hasStatistics = getEvaluator() || !options.ranges.empty();
  // A model that was trained with quantization in mind brings its own.
  bool bringsRanges = hasOwnRanges(module);
  if (!hasStatistics && !options.defaultRange && !bringsRanges &&
      needsRanges(quantize.scheme))
    return emitError(module.getLoc())
           << "no samples, and " << schemeNames[int(quantize.scheme)]
           << " needs the range of each tensor; give --data, --ranges or "
              "--default-range, or choose a scheme that needs no data: "
              "dynamic, w8, w4 or fp16";

  size_t &count = state->report.calibrationSamples;
  auto build = [&](OpPassManager &pm) {
    if (hasStatistics) {
      pm.addPass(createInsertCustomAggregationOpsPass(
          {.histograms = needsHistograms(options.calibration)}));
      pm.addPass(createCalibratePass({.ranges = llvm::to_vector(options.ranges),
                                      .method = options.calibration},
                                     getEvaluator(), count));
    }
    if (std::optional<tfl::Range> range = options.defaultRange)
      pm.addPass(createDefaultQuantPass({.defaultMin = range->min,
                                         .defaultMax = range->max,
                                         .rangesOnly = true}));
    if (hasStatistics && needsRanges(quantize.scheme) &&
        options.accuracy.uses(Technique::Unroundable))
      pm.addPass(createKeepUnroundableWidePass(
          quantize, options.allowPoorAccuracy || options.defaultRange));
    if (blockForm && *blockForm <= BlockForm::Mixed)
      pm.addPass(createWidenBlocksPass(quantize));
  };
  if (failed(runPhase(build)))
    return failure();
  return hasStatistics && !bringsRanges
             ? checkSampleCount(module, count, options)
             : success();
}

void QuantizeModelPass::addFinishingPasses(OpPassManager &pm) {
  const CompileOptions &options = state->options;
  const QuantizeOptions &quantize = options.quantize;
  std::string release =
      options.runtimeVersion ? options.runtimeVersion->getAsString() : "";
  if (state->isCalibratedOnText &&
      !(quantize.isIoTypeGiven && quantize.ioType == IoType::Float32))
    pm.addPass(createQuantizeCachesPass());
  if (quantize.ioType != IoType::Float32)
    pm.addPass(createSetIoTypePass({ioTypeNames[int(quantize.ioType)].str()}));
  if (!release.empty() && !quantize.integerOnly)
    pm.addPass(createLegalizeForRuntimePass({release, /*conversions=*/true}));
  pm.addPass(createEraseRangesPass());
  addPlacingPasses(pm, *state);
  if (!release.empty())
    pm.addPass(createVerifyReleasePass({release}));
  // An order that a target's partitioner depends on is left alone.
  if (options.budget.maxRam && options.targets.empty())
    pm.addPass(createOrderForMemoryPass());
  pm.addPass(createGuardInPlaceOpsPass());
  if (!hasKnownFault)
    pm.addPass(createVerifyRuntimePass());
}

/// Passes run only on this pass's own module, so the candidate takes its place
/// for the while.
FailureOr<BuiltModel> QuantizeModelPass::finish(OwningOpRef<ModuleOp> candidate,
                                                Evaluator *evaluator) {
  const CompileOptions &options = state->options;
  AccuracyContext context = {options.accuracy, options.quantize, evaluator};
  Scheme scheme = options.quantize.scheme;
  bool quantizes = scheme != Scheme::Keep || options.quantize.integerOnly;
  BuiltModel built = {std::move(candidate)};
  swapContents(getOperation(), *built.module);

  auto condition = [&](OpPassManager &pm) {
    pm.addPass(createChoosePrecisionPass(options.quantize));
    if (!options.savedRecipe.empty())
      pm.addPass(createRecordPrecisionsPass({schemeNames[int(scheme)].str()}));
    buildConditionPipeline(pm, context);
    addPlanningPasses(pm, *state);
  };
  if (quantizes && failed(runPhase(condition)))
    return failure();
  if (quantizes)
    built.prepared = getOperation().clone();
  if (failed(runPhase([&](OpPassManager &pm) {
        if (quantizes)
          buildQuantizePipeline(pm, context);
        addFinishingPasses(pm);
      })))
    return failure();
  swapContents(getOperation(), *built.module);
  return built;
}

FailureOr<BuiltModel> QuantizeModelPass::reconstruct(const BuiltModel &model) {
  AccuracyContext context = {state->options.accuracy, state->options.quantize,
                             getEvaluator()};
  context.accuracy.reconstructs = true;
  // A budget or a recipe has said which layers get which bits.
  const CompileOptions &options = state->options;
  bool widensSmallLayers = !options.budget.isSet() && options.recipe.empty() &&
                           options.savedRecipe.empty() &&
                           options.accuracy.uses(Technique::SmallLayers);
  auto learn = [&](OwningOpRef<ModuleOp> prepared,
                   Evaluator *) -> FailureOr<BuiltModel> {
    BuiltModel built = {prepared->clone(), std::move(prepared)};
    swapContents(getOperation(), *built.module);
    if (failed(runPhase([&](OpPassManager &pm) {
          if (widensSmallLayers)
            pm.addPass(createWidenSmallLayersPass());
          buildQuantizePipeline(pm, context);
          addFinishingPasses(pm);
        })))
      return failure();
    swapContents(getOperation(), *built.module);
    return built;
  };
  return buildCandidate(learn, model.prepared.get().clone(), getEvaluator());
}

LogicalResult QuantizeModelPass::reconstructIfBetter(WideningResult &result) {
  if (!getEvaluator() || !getEvaluator()->holdsOut()) {
    emitRemark(getOperation().getLoc(),
               "--effort max adds nothing to full without enough --data of "
               "arrays, images or sound");
    return success();
  }
  FailureOr<BuiltModel> learned = reconstruct(result.model);
  if (failed(learned))
    return failure();
  Evaluator &evaluator = *getEvaluator();
  size_t all = evaluator.getSamples(Split::Test).size();
  auto before = evaluator.measure(*result.model.module, Split::Test, all),
       after = evaluator.measure(*learned->module, Split::Test, all);
  FailureOr<Verdict> verdict = evaluator.test(
      *learned->module, countTestSamples(*learned->module, state->options));
  if (failed(before) || failed(after) || failed(verdict))
    return failure();
  bool isNoWorse = after->getLoss() <= before->getLoss() &&
                   after->getWorstSqnr() >= before->getWorstSqnr() &&
                   verdict->isUsable >= result.verdict.isUsable;
  if (!isNoWorse) {
    emitRemark(getOperation().getLoc(),
               "keeping the weights of --effort full, which are no worse on "
               "held-out samples");
    return success();
  }
  result.model.module = std::move(learned->module);
  result.verdict = std::move(*verdict);
  return success();
}

FailureOr<WideningResult> QuantizeModelPass::search() {
  const CompileOptions &options = state->options;
  const QuantizeOptions &quantize = options.quantize;
  Evaluator *evaluator = getEvaluator();
  size_t testSamples = countTestSamples(getOperation(), options);
  OwningOpRef<ModuleOp> calibrated = ModuleOp::create(getOperation().getLoc());
  swapContents(getOperation(), *calibrated);
  auto build = [&](OwningOpRef<ModuleOp> candidate, Evaluator *fitted) {
    return finish(std::move(candidate), fitted);
  };
  if (evaluator && !options.budget.isSet() && !quantize.namesScheme() &&
      (!quantize.integerOnly || quantize.preferInt16) &&
      options.accuracy.uses(Technique::Widening))
    return buildUsableModel(*calibrated, *evaluator, testSamples,
                            options.accuracy, quantize, build);

  auto refine = [&](const BuiltModel &model) { return reconstruct(model); };
  FailureOr<BuiltModel> model =
      options.budget.isSet()
          ? finishWithinBudget(
                *calibrated, *evaluator, options, build,
                options.effort == Effort::Max ? ModelRefiner(refine) : nullptr,
                state->report)
          : buildCandidate(build, calibrated->clone(), evaluator);
  if (failed(model))
    return failure();
  FailureOr<Verdict> verdict =
      evaluator ? evaluator->test(*model->module, testSamples) : Verdict();
  if (failed(verdict))
    return failure();
  // Clipping and a fit may still save a model that would be refused.
  if (verdict->worst.getSqnr() < uselessSqnr && model->prepared &&
      !options.allowPoorAccuracy && !options.budget.isSet() &&
      !std::exchange(state->options.accuracy.fullEffort, true)) {
    swapContents(getOperation(), *calibrated);
    return search();
  }
  return WideningResult{std::move(*model), std::move(*verdict)};
}

FailureOr<WideningResult> QuantizeModelPass::quantize() {
  if (failed(openSamples()) || failed(rewriteBlocks()) || failed(calibrate()))
    return failure();
  FailureOr<WideningResult> result = search();
  const CompileOptions &options = state->options;
  if (succeeded(result) && options.effort == Effort::Max &&
      !options.budget.isSet() && result->model.prepared &&
      failed(reconstructIfBetter(*result)))
    return failure();
  return result;
}

/// Gives the model that no budget would, unless that is too wide to be tiled
/// into the arena.
FailureOr<WideningResult> QuantizeModelPass::quantizeForArena() {
  Budget &budget = state->options.budget;
  OwningOpRef<ModuleOp> source = getOperation().clone();
  Budget asked = std::exchange(budget, {});
  FailureOr<WideningResult> result = quantize();
  budget = asked;
  if (failed(result) || !needsNarrowing(*result->model.module, *state))
    return result;
  swapContents(getOperation(), *source);
  return quantize();
}

LogicalResult QuantizeModelPass::run() {
  ModuleOp module = getOperation();
  if (!state) {
    CompileOptions options;
    options.samples.data.paths = data;
    if (llvm::Error error = CompileState::create(options).moveInto(state))
      return emitError(module.getLoc(), toString(std::move(error)));
  }
  hasKnownFault = bool(module->removeAttr(knownFaultAttrName));
  SmallVector<Scheme> sourceSchemes = findSchemes(module);
  if (failed(restrictOptions()))
    return failure();
  FailureOr<WideningResult> result =
      limitsOnlyArena(state->options) ? quantizeForArena() : quantize();
  if (failed(result))
    return failure();

  BuiltModel &model = result->model;
  model.emitDiagnostics();
  FailureOr<Scheme> applied =
      findAppliedScheme(*model.module, sourceSchemes, state->options.quantize);
  if (failed(applied) ||
      (getEvaluator() &&
       failed(checkAccuracy(model, result->verdict, *getEvaluator(),
                            state->options))))
    return failure();

  // A page also shows top-1, which takes more samples. They decide nothing.
  FailureOr<Verdict> verdict = result->verdict;
  if (getEvaluator() && includesPage(state->options.reports) &&
      failed(verdict = getEvaluator()->test(*model.module, samplesForPage)))
    return failure();

  CompileReport &report = state->report;
  report.scheme = schemeNames[int(*applied)];
  report.measuredSamples = verdict->error.sampleLosses.size();
  if (getEvaluator() && getEvaluator()->hasOwnTest())
    report.samplesSetAside = report.measuredSamples - verdict->pooledSamples;
  report.outputs = verdict->error.outputs;
  if (result->widenedOps)
    report.widening = {result->widenedOps, result->worstBefore};
  state->prepared = std::move(model.prepared);
  swapContents(module, *model.module);
  if (failed(
          runPhase([&](OpPassManager &pm) { buildArenaPipeline(pm, *state); })))
    return failure();
  reportRam(module, *state);
  return verify(module);
}

std::unique_ptr<Pass>
litefit::createQuantizeModelPass(std::shared_ptr<CompileState> state) {
  return std::make_unique<QuantizeModelPass>(std::move(state));
}

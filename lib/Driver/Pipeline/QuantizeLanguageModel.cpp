//===- QuantizeLanguageModel.cpp - A compile of a decoder -----------------===//

#include "Accuracy/Passes.h"
#include "Dialect/BlobStore.h"
#include "Dialect/Precision.h"
#include "Driver/Pipeline/AppliedScheme.h"
#include "Driver/Pipeline/OldRuntime.h"
#include "Driver/Pipeline/Passes.h"
#include "Driver/Pipeline/TargetLimits.h"
#include "Flatbuffer/Export.h"
#include "Language/Passes.h"
#include "Language/Quality.h"
#include "Language/Stages.h"
#include "Language/WeightUsers.h"
#include "Quantize/Passes.h"
#include "Transformer/Passes.h"
#include "mlir/Pass/PassManager.h"

namespace litefit {
#define GEN_PASS_DEF_QUANTIZELANGUAGEMODELPASS
#include "Driver/Pipeline/Passes.h.inc"
} // namespace litefit

using namespace litefit;

/// Tokens, by effort.
static constexpr size_t tokensRead[] = {4 << 10, 18 << 10};
static constexpr size_t tokensHeldOut[] = {512, 1536};
static constexpr size_t tokensGenerated = 8 << 10;
/// For each window that ranges are measured on, by effort.
static constexpr unsigned decodeSteps[] = {3, 10};
/// Rounding a small model to the nearest int4 gives about the first divergence.
/// Past the second, most of the likeliest tokens are others.
static constexpr double poorDivergence = 0.3, uselessDivergence = 1;

namespace {
class QuantizeLanguageModelPass
    : public litefit::impl::QuantizeLanguageModelPassBase<
          QuantizeLanguageModelPass> {
public:
  using Base::Base;
  explicit QuantizeLanguageModelPass(std::shared_ptr<CompileState> state)
      : state(std::move(state)) {}

  void runOnOperation() override {
    if (failed(run()))
      signalPassFailure();
  }

private:
  LogicalResult run();
  LogicalResult runPhase(function_ref<void(OpPassManager &)> build);
  LogicalResult adjustOptions();
  LogicalResult findText(const LanguageModel &model);
  LogicalResult fitWeights();
  LogicalResult calibrate();
  LogicalResult checkSize();
  LogicalResult measure(ModuleOp reference);

  std::shared_ptr<CompileState> state;
  bool hasText = false;
  std::optional<uint64_t> maxBytes;
  Windows fitted, heldOut;
};
} // namespace

LogicalResult
QuantizeLanguageModelPass::runPhase(function_ref<void(OpPassManager &)> build) {
  OpPassManager passes(ModuleOp::getOperationName());
  build(passes);
  return runPipeline(passes, getOperation());
}

/// Whether the options say where ranges come from, if not from text.
static bool hasOtherRanges(const CompileOptions &options, bool hasText) {
  return !hasText && (!options.samples.data.paths.empty() ||
                      !options.ranges.empty() || options.defaultRange);
}

LogicalResult QuantizeLanguageModelPass::adjustOptions() {
  CompileOptions &options = state->options;
  QuantizeOptions &quantize = options.quantize;
  Location loc = getOperation().getLoc();
  if (hasText) {
    maxBytes = std::exchange(options.budget.maxBytes, std::nullopt);
    if (options.budget.isSet())
      return emitError(loc, "on text, the only budget is --max-size; leave out "
                            "the other limits");
    if (!options.ranges.empty())
      return emitError(loc, "--ranges can't be joined with text; leave it out");
    if (options.calibration > CalibrationMethod::MinMax)
      return emitError(
          loc, "text is calibrated by its extremes; leave out --calibration");
  }
  if (quantize.ioType != IoType::Float32 && !hasOtherRanges(options, hasText))
    return emitError(loc, "on text, the mask and the logits stay float; leave "
                          "out --io-type, or give arrays");
  // Its activations are too uneven for int8, the usual default.
  if (quantize.namesScheme() || state->recipe ||
      hasOtherRanges(options, hasText))
    return success();
  bool needsIntegers = quantize.integerOnly ||
                       (state->platform && state->platform->isIntegerOnly());
  quantize.scheme = needsIntegers ? Scheme::Int16x8
                    : maxBytes    ? Scheme::W4
                                  : Scheme::Dynamic;
  return success();
}

LogicalResult QuantizeLanguageModelPass::findText(const LanguageModel &model) {
  CompileOptions &options = state->options;
  data::DataOptions &samples = options.samples.data;
  Scheme scheme = options.quantize.scheme;
  if (hasText) {
    if (failed(report(model.module,
                      readWindows(model, samples,
                                  tokensRead[int(options.effort)], /*fewest=*/2)
                          .moveInto(fitted))))
      return failure();
    samples.paths.clear();
  } else if (options.effort != Effort::Fast && samples.paths.empty() &&
             (scheme == Scheme::W4 ||
              (needsRanges(scheme) && !hasOtherRanges(options, hasText)))) {
    Tokens prefix;
    // A tokenizer that litefit lacks must not stop what needs none.
    if (!samples.tokenizerPath.empty())
      if (auto opened = llvm::expectedToOptional(
              text::Tokenizer::open(samples.tokenizerPath)))
        prefix = opened->prefix;
    llvm::erase_if(prefix,
                   [&](size_t token) { return token >= model.vocabulary; });
    if (llvm::Error error =
            generateWindows(model, prefix, tokensGenerated, /*fewest=*/2)
                .moveInto(fitted))
      emitWarning(model.module->getLoc())
          << "not calibrating on text that the model generates: "
          << toString(std::move(error));
  }
  if (!fitted.empty())
    heldOut = takeEvenly(
        fitted, std::clamp<size_t>(tokensHeldOut[int(options.effort)] /
                                       model.getWindowLength(),
                                   1, llvm::divideCeil(fitted.size(), 8)));
  return success();
}

LogicalResult QuantizeLanguageModelPass::fitWeights() {
  const AccuracyOptions &accuracy = state->options.accuracy;
  QuantizeOptions quantize = state->options.quantize;
  if (state->options.runtimeVersion)
    restrictToRelease(*state->options.runtimeVersion, quantize);
  if (state->platform && failed(restrictToTargets(*state->platform, quantize,
                                                  getOperation().getLoc())))
    return failure();

  // Rotated weights that are then not fitted are worse than the model's own.
  bool hasBlocks =
      llvm::any_of(findWeightUsers(getOperation()), [](const auto &entry) {
        tfl::PrecisionAttr given = tfl::getPrecision(entry.second.ops.front());
        return !entry.second.isTable() && (!given || given.getBlockSize());
      });
  bool rotates =
      hasBlocks && !fitted.empty() && accuracy.uses(Technique::Rotation) &&
      planStages(*LanguageModel::find(getOperation()), /*usesPrefill=*/false)
              .size() > 1;
  tfl::ConstantScope scope(getOperation());
  return runPhase([&](OpPassManager &pm) {
    if (rotates)
      pm.addPass(createRotateStreamPass());
    pm.addPass(createChooseWeightBlocksPass(
        {.blockSize = quantize.blockSize, .maxBytes = maxBytes.value_or(0)},
        fitted));
    if (fitted.empty())
      return;
    pm.addPass(createChoosePrecisionPass(quantize));
    pm.addPass(createFitLanguageWeightsPass(
        {.rounding = accuracy.uses(Technique::Rounding),
         .refit = accuracy.uses(Technique::BiasCorrection),
         .scaling = accuracy.uses(Technique::Equalization)},
        fitted));
  });
}

LogicalResult QuantizeLanguageModelPass::calibrate() {
  CompileOptions &options = state->options;
  AccuracyOptions &accuracy = options.accuracy;
  const QuantizeOptions &quantize = options.quantize;
  unsigned bits = quantize.scheme == Scheme::Int16x8 ? 16 : 8;
  CalibrateOnTextPassOptions final = {
      .steps = decodeSteps[int(options.effort)],
      .headroom = accuracy.uses(Technique::Headroom) && bits == 16,
      .bits = bits};
  // It would give each signature's cache another range.
  accuracy.disable(Technique::Headroom);
  state->isCalibratedOnText = true;

  Windows few(fitted.begin(),
              fitted.begin() + std::min<size_t>(2, fitted.size()));
  return runPhase([&](OpPassManager &pm) {
    // A recipe names the model's own ops.
    if (!state->recipe && accuracy.uses(Technique::Transformers) &&
        accuracy.uses(Technique::IntegerNorms)) {
      pm.addPass(createInlineBlocksPass());
      pm.addPass(createOptimizePass({.willQuantize = true}));
      pm.addPass(createSimplifyNormsPass());
      pm.addPass(
          createCalibrateOnTextPass({.steps = 4, .isEstimate = true}, few));
      pm.addPass(createLowerNormsPass({bits}));
    }
    pm.addPass(createCalibrateOnTextPass(final, fitted));
    if (accuracy.uses(Technique::Unroundable))
      pm.addPass(
          createKeepUnroundableWidePass(quantize, /*trustsRanges=*/true));
  });
}

LogicalResult QuantizeLanguageModelPass::checkSize() {
  if (!maxBytes)
    return success();
  FailureOr<uint64_t> bytes = getExportedSize(getOperation());
  if (failed(bytes) || *bytes <= *maxBytes)
    return bytes;
  return emitError(getOperation().getLoc())
         << "--max-size can't be met: the model has " << *bytes - *maxBytes
         << " bytes too many; raise it by that much"
         << (state->options.quantize.scheme == Scheme::W4
                 ? ""
                 : ", or give --scheme w4");
}

LogicalResult QuantizeLanguageModelPass::measure(ModuleOp reference) {
  ModuleOp module = getOperation();
  std::optional<LanguageModel> model = LanguageModel::find(module);
  if (!model)
    return emitError(module.getLoc(),
                     "once quantized, the model can't be given text; leave out "
                     "--io-type and --freeze");
  llvm::Expected<Quality> quality =
      measureQuality(*LanguageModel::find(reference), *model, heldOut);
  if (!quality)
    return report(module, quality.takeError());

  llvm::json::Object figures = quality->toJSON();
  figures["generated"] = !hasText;
  CompileReport &report = state->report;
  report.sections["language"] = std::move(figures);
  report.sectionsText +=
      (report.sourceIsFloat ? "Text    against float, "
                            : "Text    against the input model, ") +
      quality->summarize(hasText ? "held-out text"
                                 : "held-out text that the model generated");
  report.measuredSamples = report.samplesSetAside = heldOut.size();

  double divergence = quality->getDivergence();
  if (divergence < poorDivergence)
    return success();
  const CompileOptions &options = state->options;
  bool refuses =
      !(divergence < uselessDivergence) && !options.allowPoorAccuracy;
  InFlightDiagnostic message =
      refuses ? emitError(module.getLoc()) : emitWarning(module.getLoc());
  message << llvm::formatv(
      "accuracy is {0}: the KL divergence is {1:f2}; try {2}{3}",
      refuses ? "too poor to use" : "poor", divergence,
      options.quantize.scheme == Scheme::W4
          ? "more text, or a larger --max-size"
      : options.quantize.scheme == Scheme::Int16x8
          ? "--scheme dynamic or w4"
          : "--scheme int16x8, dynamic or w4",
      refuses ? ", or accept it with --allow-poor-accuracy" : "");
  return failure(refuses);
}

LogicalResult QuantizeLanguageModelPass::run() {
  ModuleOp module = getOperation();
  if (!isDecoder(module))
    return success();
  if (!state) {
    CompileOptions options;
    options.samples.data = {.paths = data, .tokenizerPath = tokenizer};
    if (failed(report(module, CompileState::create(options).moveInto(state))))
      return failure();
  }
  std::optional<LanguageModel> model = LanguageModel::find(module);
  hasText = namesText(state->options.samples.data);
  if (hasText && !model)
    return emitError(
        module.getLoc(),
        "litefit can't give this decoder text: each signature must "
        "take only `tokens`, `input_pos`, masks and caches, of "
        "fixed sizes; export it so, or leave out --data");
  bool isFloat = findSchemes(module).empty();
  if (!isFloat && state->options.quantize.scheme == Scheme::W4 &&
      findWeightUsers(module).empty() &&
      !llvm::is_contained(findSchemes(module), Scheme::W4))
    return emitError(module.getLoc(), "the model is already quantized, and "
                                      "can't become w4; export it in float");
  if (!hasText && (!isFloat || hasOwnRanges(module)))
    return success();
  if (failed(adjustOptions()) || (model && failed(findText(*model))))
    return failure();

  const QuantizeOptions &quantize = state->options.quantize;
  // Saved ranges name the values of the graph as it is.
  if (quantize.scheme != Scheme::Keep &&
      !hasOtherRanges(state->options, hasText) &&
      failed(runPhase([](OpPassManager &pm) {
        pm.addPass(createShareFoldedWeightsPass());
      })))
    return failure();
  OwningOpRef<ModuleOp> reference = module.clone();
  // A budget on arrays chooses the precisions itself.
  if (quantize.scheme == Scheme::W4 && !quantize.perTensor &&
      !state->options.budget.isSet() && failed(fitWeights()))
    return failure();
  if (needsRanges(quantize.scheme) && !fitted.empty() && failed(calibrate()))
    return failure();
  bool isFitted = quantize.scheme == Scheme::W4 || state->isCalibratedOnText;
  if (failed(runPhase([&](OpPassManager &pm) {
        pm.addPass(createQuantizeModelPass(state));
        if (isFitted)
          pm.addPass(createShortenNamesPass());
      })))
    return failure();
  // The report pairs the tensors of these two by name.
  if (isFitted && state->prepared)
    shortenNames(*state->prepared);
  state->isFinished = true;
  if (failed(checkSize()))
    return failure();
  if (heldOut.empty())
    return success();
  if (isFitted)
    state->report.calibrationSamples = fitted.size();
  return measure(*reference);
}

std::unique_ptr<Pass>
litefit::createQuantizeLanguageModelPass(std::shared_ptr<CompileState> state) {
  return std::make_unique<QuantizeLanguageModelPass>(std::move(state));
}

//===- Accuracy.cpp - Quantizes a calibrated module with little error -----===//

#include "Accuracy/Accuracy.h"

#include "Accuracy/FitWeights.h"
#include "Accuracy/Passes.h"
#include "Evaluate/Evaluator.h"
#include "Quantize/Passes.h"
#include "Support/Diagnostics.h"
#include "mlir/Pass/PassManager.h"

using namespace litefit;

/// Other ranges change the loss by this share through luck in the rounding.
static constexpr double narrowingGain = 0.1;

/// The option that rules out a float op before an output; empty if none does.
static StringRef findBanOnWideTails(const QuantizeOptions &quantize) {
  if (quantize.integerOnly)
    return "--integer-only";
  if (quantize.ioType != IoType::Float32)
    return "--io-type";
  return quantize.preferInteger ? "an integer-only --target" : "";
}

/// The techniques that need no samples, in their order.
static std::vector<TechniquePass> getRewrites(const AccuracyContext &context) {
  std::vector<TechniquePass> rewrites;
  auto add = [&](Technique technique, std::unique_ptr<Pass> pass) {
    if (context.accuracy.uses(technique))
      rewrites.push_back({technique, std::move(pass)});
  };
  const QuantizeOptions &quantize = context.quantize;
  add(Technique::Masks, createClampMasksPass());
  add(Technique::Saturation, createPropagateSaturationPass());
  add(Technique::Pixels, createAlignPixelInputsPass());
  add(Technique::Centring, createCentreChannelsPass());
  add(Technique::Equalization, createEqualizeChannelsPass());
  bool addsFloat =
      !quantize.preferInt16 && findBanOnWideTails(quantize).empty();
  if (needsRanges(quantize.scheme))
    add(Technique::BoundaryScaling,
        createScaleBoundariesPass(
            {addsFloat, context.accuracy.uses(Technique::Gates)}));
  add(Technique::Gates, createScaleGatesPass({addsFloat && !quantize.veto}));
  add(Technique::PoolToMean, createConvertGlobalPoolsPass());
  return rewrites;
}

void litefit::buildConditionPipeline(OpPassManager &pm,
                                     const AccuracyContext &context) {
  const auto &[accuracy, quantize, evaluator] = context;
  // With samples, what the parts of an output lose is measured instead.
  if (StringRef ban = findBanOnWideTails(quantize);
      accuracy.uses(Technique::WideTails) && (ban.empty() || !evaluator))
    pm.addPass(createKeepMixedOutputsWidePass({ban.str()}));

  bool judges = accuracy.fullEffort && evaluator && evaluator->holdsOut();
  if (judges && accuracy.uses(Technique::Guard))
    pm.addPass(
        createKeepIfBetterPass(context, getRewrites(context),
                               {.tieKeeps = true, .leastGain = chanceGain}));
  else
    for (TechniquePass &rewrite : getRewrites(context))
      pm.addPass(std::move(rewrite.pass));

  // A narrower range is a risk, so it is judged even without the guard.
  auto narrow = [&](Technique technique, std::unique_ptr<Pass> pass,
                    bool tieKeeps) {
    std::vector<TechniquePass> one;
    one.push_back({technique, std::move(pass)});
    if (judges && accuracy.uses(technique))
      pm.addPass(createKeepIfBetterPass(
          context, std::move(one),
          {.tieKeeps = tieKeeps, .leastGain = narrowingGain}));
  };
  narrow(Technique::Histograms, createClipRangesPass(evaluator),
         /*tieKeeps=*/true);
  narrow(Technique::RangeSearch, createSearchRangesPass(evaluator),
         /*tieKeeps=*/false);
  if (accuracy.uses(Technique::Headroom) && needsRanges(quantize.scheme))
    pm.addPass(createAddHeadroomPass(
        {llvm::is_contained({IoType::Int8, IoType::UInt8}, quantize.ioType)}));
}

void litefit::buildQuantizePipeline(OpPassManager &pm,
                                    const AccuracyContext &context) {
  pm.addPass(createFitWeightsPass(context));
  pm.addPass(createQuantizeWeightsPass({context.quantize.wideBias}));
}

LogicalResult litefit::prepareDraft(ModuleOp module,
                                    const AccuracyOptions &accuracy,
                                    const QuantizeOptions &quantize) {
  ScopedDiagnosticHandler drop(module.getContext(), dropAllButErrors);
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  passes.addPass(createChoosePrecisionPass(quantize));
  buildConditionPipeline(passes, {accuracy, quantize});
  return passes.run(module);
}

OwningOpRef<ModuleOp> litefit::quantizeDraft(ModuleOp prepared,
                                             const AccuracyOptions &accuracy,
                                             const QuantizeOptions &quantize) {
  OwningOpRef<ModuleOp> draft = prepared.clone();
  fitWeightsToStatistics(*draft, accuracy);
  quantizeWeights(*draft, quantize);
  return draft;
}

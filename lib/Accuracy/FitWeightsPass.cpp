//===- FitWeightsPass.cpp - Chooses what the weights are fitted to --------===//

#include "Accuracy/FitWeights.h"
#include "Accuracy/Passes.h"
#include "Analysis/Layer.h"
#include "Analysis/Operands.h"
#include "Dialect/BlobStore.h"
#include "Dialect/Precision.h"
#include "Evaluate/Evaluator.h"
#include "Quantize/Weights.h"

namespace litefit {
#define GEN_PASS_DEF_FITWEIGHTSPASS
#include "Accuracy/Passes.h.inc"
} // namespace litefit

using namespace litefit;

static constexpr size_t usualFitted = 96, mostFitted = 256, fittedFast = 32,
                        mostLearned = 1024;

/// How many samples are worth their time; 0 if the statistics are enough.
static FailureOr<size_t> countFitted(ModuleOp module, Evaluator &evaluator,
                                     const AccuracyOptions &options) {
  bool hasIntegerWeights = false, hasCoarseWeights = false;
  module.walk([&](Operation *op) {
    tfl::PrecisionAttr precision = tfl::getPrecision(op);
    unsigned bits = precision ? tfl::getBits(precision.getWeights()) : 32;
    if (bits > 8 || !Layer::get(op))
      return;
    hasIntegerWeights = true;
    hasCoarseWeights |= bits < 8 || getActivationBits(op) != 8;
  });
  if (!hasIntegerWeights || !evaluator.holdsOut() ||
      (!options.uses(Technique::Rounding) &&
       !options.uses(Technique::BiasCorrection)))
    return 0;
  if (options.reconstructs)
    return mostLearned;
  // Where weights cause most of the error, even a quick fit is worth its time.
  // Otherwise it gains too little to bet on whether the application resets
  // state.
  if (!options.fullEffort || evaluator.getSamples().getResetVariant())
    return hasCoarseWeights ? fittedFast : 0;
  FailureOr<size_t> cheapRuns = evaluator.countCheapRuns();
  if (failed(cheapRuns))
    return failure();
  return std::clamp(*cheapRuns / 8, usualFitted, mostFitted);
}

static LogicalResult fitWeights(ModuleOp module, Evaluator *evaluator,
                                const AccuracyOptions &options) {
  FailureOr<size_t> count =
      evaluator ? countFitted(module, *evaluator, options) : size_t(0);
  if (failed(count))
    return failure();
  if (*count == 0) {
    fitWeightsToStatistics(module, options);
    return success();
  }

  // Only a fit to few samples is likely to hurt, and Test shows any that does.
  if (evaluator->hasOwnTest())
    return fitWeightsToSamples(
        module, evaluator->getCalibrationSamples().take(*count), options);
  Samples samples = evaluator->getSamples(Split::Train).take(*count);
  if (!options.fullEffort || !options.uses(Technique::Guard))
    return fitWeightsToSamples(module, samples, options);
  tfl::ConstantScope scope(module);
  OwningOpRef<ModuleOp> plain = module.clone();
  if (failed(fitWeightsToSamples(module, samples, options)))
    return failure();
  fitWeightsToStatistics(*plain, options);
  FailureOr<bool> hurts = evaluator->isBetter(*plain, module, chanceGain);
  if (failed(hurts) || !*hurts)
    return hurts;
  module.getBodyRegion().takeBody(plain->getBodyRegion());
  emitRemark(module.getLoc(), "not fitting the weights to the samples, which "
                              "hurts this model on held-out ones");
  return success();
}

namespace {
struct FitWeightsPass : litefit::impl::FitWeightsPassBase<FitWeightsPass> {
  using Base::Base;
  explicit FitWeightsPass(const AccuracyContext &context)
      : options(context.accuracy), evaluator(context.evaluator) {}

  void runOnOperation() override {
    if (!rounding)
      options.disable(Technique::Rounding);
    if (!biasCorrection)
      options.disable(Technique::BiasCorrection);
    options.reconstructs |= reconstruct;
    bool hasSamples = evaluator.isShared() || !data.empty();
    Evaluator *own = hasSamples ? evaluator.get(getOperation(), data) : nullptr;
    if ((hasSamples && !own) ||
        failed(fitWeights(getOperation(), own, options)))
      signalPassFailure();
  }

  AccuracyOptions options;
  PassEvaluator evaluator;
};
} // namespace

std::unique_ptr<Pass>
litefit::createFitWeightsPass(const AccuracyContext &context) {
  return std::make_unique<FitWeightsPass>(context);
}

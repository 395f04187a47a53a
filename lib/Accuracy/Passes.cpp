//===- Passes.cpp - Each technique as a pass ------------------------------===//

#include "Accuracy/Passes.h"

#include "Accuracy/FitWeights.h"
#include "Accuracy/RangeSearch.h"
#include "Accuracy/Work.h"
#include "Calibrate/Calibrate.h"

namespace litefit {
#define GEN_PASS_DEF_ALIGNPIXELINPUTSPASS
#define GEN_PASS_DEF_CENTRECHANNELSPASS
#define GEN_PASS_DEF_CLAMPMASKSPASS
#define GEN_PASS_DEF_CLIPRANGESPASS
#define GEN_PASS_DEF_CONVERTGLOBALPOOLSPASS
#define GEN_PASS_DEF_EQUALIZECHANNELSPASS
#define GEN_PASS_DEF_FITWEIGHTSPASS
#define GEN_PASS_DEF_KEEPMIXEDOUTPUTSWIDEPASS
#define GEN_PASS_DEF_PROPAGATESATURATIONPASS
#define GEN_PASS_DEF_SEARCHRANGESPASS
#include "Accuracy/Passes.h.inc"

static FailureOr<Samples> openSamples(ModuleOp module,
                                      ArrayRef<std::string> paths) {
  if (paths.empty())
    return emitError(module.getLoc(), "no samples: give data=");
  return Samples::open(module, {.data = {.paths = paths}});
}

namespace {
struct AlignPixelInputsPass
    : impl::AlignPixelInputsPassBase<AlignPixelInputsPass> {
  void runOnOperation() override { alignPixelInputs(getOperation()); }
};

struct CentreChannelsPass : impl::CentreChannelsPassBase<CentreChannelsPass> {
  void runOnOperation() override { centreChannels(getOperation()); }
};

struct ClampMasksPass : impl::ClampMasksPassBase<ClampMasksPass> {
  void runOnOperation() override { clampMasks(getOperation()); }
};

struct ConvertGlobalPoolsPass
    : impl::ConvertGlobalPoolsPassBase<ConvertGlobalPoolsPass> {
  void runOnOperation() override { convertGlobalPools(getOperation()); }
};

struct EqualizeChannelsPass
    : impl::EqualizeChannelsPassBase<EqualizeChannelsPass> {
  void runOnOperation() override { equalizeChannels(getOperation()); }
};

struct KeepMixedOutputsWidePass
    : impl::KeepMixedOutputsWidePassBase<KeepMixedOutputsWidePass> {
  using Base::Base;
  void runOnOperation() override {
    keepMixedOutputsWide(getOperation(), forbiddenBy);
  }
};

struct PropagateSaturationPass
    : impl::PropagateSaturationPassBase<PropagateSaturationPass> {
  void runOnOperation() override { propagateSaturation(getOperation()); }
};

struct ClipRangesPass : impl::ClipRangesPassBase<ClipRangesPass> {
  using Base::Base;
  void runOnOperation() override {
    FailureOr<Samples> samples = openSamples(getOperation(), data);
    if (failed(samples))
      return signalPassFailure();
    FailureOr<Statistics> statistics =
        collectStatistics(getOperation(), *samples, {.histograms = true});
    if (failed(statistics))
      return signalPassFailure();
    clipByHistograms(getOperation(), *statistics, /*clippingWeight=*/1);
  }
};

struct SearchRangesPass : impl::SearchRangesPassBase<SearchRangesPass> {
  using Base::Base;
  void runOnOperation() override {
    FailureOr<Samples> samples = openSamples(getOperation(), data);
    if (failed(samples))
      return signalPassFailure();
    FailureOr<size_t> runs = countCheapRuns(getOperation(), *samples);
    if (failed(runs) || failed(searchRanges(getOperation(), *samples, *runs)))
      signalPassFailure();
  }
};

struct FitWeightsPass : impl::FitWeightsPassBase<FitWeightsPass> {
  using Base::Base;
  void runOnOperation() override {
    AccuracyOptions options;
    options.disabled[size_t(Technique::Rounding)] = !rounding;
    options.disabled[size_t(Technique::BiasCorrection)] = !biasCorrection;
    FailureOr<Samples> samples;
    if (!data.empty() && failed(samples = openSamples(getOperation(), data)))
      return signalPassFailure();
    if (failed(fitWeights(getOperation(), data.empty() ? nullptr : &*samples,
                          options)))
      signalPassFailure();
  }
};
} // namespace
} // namespace litefit

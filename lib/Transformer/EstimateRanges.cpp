//===- EstimateRanges.cpp - A quick calibration ---------------------------===//

#include "Calibrate/Calibrate.h"
#include "Support/Diagnostics.h"
#include "Transformer/Passes.h"

namespace litefit {
#define GEN_PASS_DEF_ESTIMATERANGESPASS
#include "Transformer/Passes.h.inc"
} // namespace litefit

using namespace litefit;

static constexpr size_t estimatingSamples = 16;

static LogicalResult estimateRanges(ModuleOp module, Evaluator &evaluator) {
  ScopedDiagnosticHandler drop(module.getContext(), dropAllButErrors);
  FailureOr<Statistics> statistics = collectStatistics(
      module, evaluator.getSamples(Split::Train).take(estimatingSamples));
  if (failed(statistics))
    return failure();
  return applyStatistics(module, *statistics, CalibrationMethod::MinMax);
}

namespace {
struct EstimateRangesPass
    : litefit::impl::EstimateRangesPassBase<EstimateRangesPass> {
  using Base::Base;
  explicit EstimateRangesPass(Evaluator *shared) : evaluator(shared) {}

  void runOnOperation() override {
    Evaluator *own = evaluator.get(getOperation(), data);
    if (!own || failed(estimateRanges(getOperation(), *own)))
      signalPassFailure();
  }

  PassEvaluator evaluator;
};
} // namespace

std::unique_ptr<Pass> litefit::createEstimateRangesPass(Evaluator *evaluator) {
  return std::make_unique<EstimateRangesPass>(evaluator);
}

//===- CompilePipeline.cpp - The passes of a compile, in order ------------===//

#include "Driver/Pipeline/Passes.h"

#include "Place/Passes.h"
#include "mlir/Pass/PassManager.h"

using namespace litefit;

llvm::Expected<std::shared_ptr<CompileState>>
CompileState::create(const CompileOptions &asked) {
  if (llvm::Error error = validate(asked))
    return error;
  auto state = std::make_shared<CompileState>();
  CompileOptions &options = state->options = asked;
  options.accuracy.fullEffort = options.effort != Effort::Fast;
  options.samples.dropOutliers = options.accuracy.uses(Technique::Outliers);
  // A method that the user names has the last word on the ranges.
  if (options.calibration != CalibrationMethod::Auto)
    for (Technique technique :
         {Technique::Histograms, Technique::RangeSearch, Technique::Headroom})
      options.accuracy.disable(technique);

  if (!options.ranges.empty()) {
    llvm::Expected<Statistics> saved = readStatistics(options.ranges.front());
    if (!saved)
      return saved.takeError();
    options.simplify.graphRevision = saved->graphRevision;
  }
  if (!options.targets.empty())
    if (llvm::Error error =
            Platform::load(options.targets).moveInto(state->platform))
      return error;
  if (!options.recipe.empty())
    if (llvm::Error error =
            RecipeApplication::open(options.recipe, options.quantize,
                                    state->platform.has_value())
                .moveInto(state->recipe))
      return error;
  return state;
}

void litefit::buildCompilePipeline(OpPassManager &pm,
                                   const std::shared_ptr<CompileState> &state) {
  const CompileOptions &options = state->options;
  SimplifyOptions simplify = options.simplify;
  simplify.willQuantize = options.quantize.scheme != Scheme::Keep;
  if (state->recipe)
    pm.addPass(createMarkRecipeOpsPass(state));
  if (!simplify.willQuantize)
    pm.addPass(createNoteRuntimeFaultsPass());
  buildSimplifyPipeline(pm, simplify);
  if (options.runtimeVersion)
    pm.addPass(
        createLegalizeForRuntimePass({options.runtimeVersion->getAsString()}));
  if (state->recipe)
    pm.addPass(createApplyRecipePass(state));
  if (state->platform)
    pm.addPass(
        createUnrollRecurrentPass({llvm::to_vector(options.targets),
                                   options.samples.state == StateMode::Reset}));
  pm.addPass(createQuantizeLanguageModelPass(state));
  pm.addPass(createQuantizeModelPass(state));
}

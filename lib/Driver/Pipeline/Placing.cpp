//===- Placing.cpp - The passes that make a model fast where it runs ------===//

#include "Driver/Pipeline/Placing.h"

#include "Budget/Passes.h"
#include "Flatbuffer/ModelFile.h"
#include "Place/Passes.h"
#include "mlir/Pass/PassManager.h"

using namespace litefit;

/// Today's phones and PCs have 8-bit dot products. The file should not depend
/// on whether the machine that compiles it does.
static const std::string usualTarget = "xnnpack-vnni";

/// False if any flag hints at another runtime, or decides the ops' forms.
static bool isForStockRuntime(const CompileState &state) {
  const CompileOptions &options = state.options;
  const QuantizeOptions &quantize = options.quantize;
  return options.targets.empty() && !quantize.namesScheme() &&
         !quantize.integerOnly && quantize.ioType == IoType::Float32 &&
         !options.runtimeVersion && !options.budget.maxRam &&
         options.recipe.empty() && options.savedRecipe.empty() &&
         !isCArray(options.output) && !state.isCalibratedOnText;
}

void litefit::addPlanningPasses(OpPassManager &pm, const CompileState &state) {
  const CompileOptions &options = state.options;
  if (options.budget.isSet())
    return;
  if (isForStockRuntime(state))
    pm.addPass(createPlanPrecisionPass(
        {.deviceSpecs = {usualTarget}, .keepIntegers = true}));
  else if (state.platform && needsRanges(options.quantize.scheme) &&
           options.quantize.allowsFloat() &&
           !state.platform->isMicrocontroller())
    pm.addPass(createPlanPrecisionPass(
        {.deviceSpecs = llvm::to_vector(options.targets),
         .pins = llvm::to_vector(options.pins),
         .oneFile = options.splitFolder.empty()}));
}

void litefit::addPlacingPasses(OpPassManager &pm, const CompileState &state) {
  const CompileOptions &options = state.options;
  // A budget's times are this processor's.
  if (isForStockRuntime(state))
    pm.addPass(createSpeedUpOpsPass(
        {{options.budget.isSet() ? stockTarget : usualTarget}}));
  buildPlacePipeline(pm, {.targets = options.targets,
                          .pins = options.pins,
                          .willSplit = !options.splitFolder.empty(),
                          .integerOnly = options.quantize.integerOnly,
                          .keepsTypes = options.budget.isSet()});
}

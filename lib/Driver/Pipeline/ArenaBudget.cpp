//===- ArenaBudget.cpp - The last steps for a model in TFLite Micro -------===//

#include "Driver/Pipeline/ArenaBudget.h"

#include "Driver/Placement.h"
#include "Place/Annotations.h"
#include "Place/Memory.h"
#include "Place/OfflinePlan.h"
#include "Place/Passes.h"
#include "Place/Tile.h"
#include "Report/Text.h"
#include "mlir/Pass/PassManager.h"

using namespace litefit;
namespace json = llvm::json;

static bool hasWideOps(ModuleOp model) {
  auto stopIfWide = [](Operation *op) {
    using enum place::InferenceType;
    return place::doesWork(op) &&
                   llvm::is_contained({Float, Hybrid, Int16},
                                      place::getInferenceType(op))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return model.walk(stopIfWide).wasInterrupted();
}

bool litefit::needsNarrowing(ModuleOp model, const CompileState &state) {
  if (!state.evaluator ||
      state.evaluator->getSamples().size() < Budget::fewestSamples ||
      !needsRanges(state.options.quantize.scheme) || !hasWideOps(model))
    return false;
  uint64_t maxRam = *state.options.budget.maxRam;
  std::optional<TiledModel> tiled = tileToFit(model, *state.platform, maxRam);
  return tiled && tiled->arena.bytes > maxRam;
}

void litefit::buildArenaPipeline(OpPassManager &pm, const CompileState &state) {
  if (!state.platform || !plansArena(*state.platform))
    return;
  auto targets = llvm::to_vector_of<std::string>(state.options.targets);
  if (std::optional<uint64_t> maxRam = state.options.budget.maxRam)
    pm.addPass(createTilePass({targets, *maxRam}));
  pm.addPass(createPlanArenaPass({targets}));
  pm.addPass(createVerifyArenaPlanPass({targets}));
}

static void reportBudget(ModuleOp model, const Arena &arena,
                         CompileState &state) {
  CompileReport &report = state.report;
  std::optional<double> sqnr;
  for (const OutputError &output : report.outputs)
    sqnr = std::min(sqnr.value_or(INFINITY), output.getSqnr());
  report.sections["budget"] = json::Object{
      {"min_sqnr_db", nullptr},
      {"max_drop", nullptr},
      {"max_bytes", nullptr},
      {"max_ram_bytes", state.options.budget.maxRam},
      {"max_microseconds", nullptr},
      {"confirmed", true},
      {"held_out_samples", report.samplesSetAside},
      {"sqnr_db", sqnr},
      {"drop", nullptr},
      {"peak_ram_bytes", getPeakBytes(model, arena, *state.platform)},
      {"arena_bytes", arena.bytes},
      {"curve", json::Array()}};
  report.sectionsText +=
      "Budget  met: " + formatBytes(arena.bytes) + " of RAM\n";
}

void litefit::reportRam(ModuleOp model, CompileState &state) {
  std::optional<uint64_t> maxRam = state.options.budget.maxRam;
  if (!maxRam)
    return;
  if (hasDynamicSizes(model))
    emitWarning(
        model.getLoc(),
        "--max-ram counts each dynamic size of the inputs as 1; convert "
        "the model with the sizes that it will run at");
  std::optional<Arena> arena =
      state.platform ? predictArena(model, *state.platform) : std::nullopt;
  if (!arena)
    return;
  if (!arena->unknownOps.empty())
    emitWarning(model.getLoc())
        << "--max-ram doesn't count the kernels' data for " << arena->unknownOps
        << "; state it under [[arena.ops]] in a target file";
  if (auto board = predictArena(model, *state.platform, RuntimeBuild::Board);
      board && board->bytes > *maxRam && plansArena(*state.platform))
    emitWarning(model.getLoc())
        << "with CMSIS-NN's scratch a board needs an estimated " << board->bytes
        << " bytes, more than --max-ram; for such a board, lower it by "
        << board->bytes - arena->bytes << " or more";
  if (!state.report.sections.get("budget"))
    reportBudget(model, *arena, state);
}

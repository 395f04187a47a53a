//===- Budgeting.cpp - A compile with a budget ----------------------------===//

#include "Driver/Pipeline/Budgeting.h"

#include "Driver/Pipeline/OtherBudgets.h"
#include "Driver/Placement.h"
#include "Driver/Reports.h"
#include "Flatbuffer/Export.h"
#include "Place/OfflinePlan.h"
#include "Place/Runs.h"
#include "Place/Tile.h"
#include "Report/Text.h"
#include "Targets/Platform.h"
#include "llvm/Support/FormatVariadic.h"

using namespace litefit;
namespace json = llvm::json;

static json::Object toJSON(const Budget &budget, const BudgetResult &result) {
  json::Array curve;
  for (const TradeOff &point : result.curve)
    curve.push_back(json::Object{{"sqnr_db", point.sqnr},
                                 {"bytes", std::llround(point.bytes)},
                                 {"microseconds", point.microseconds},
                                 {"chosen", point.isChosen}});
  return json::Object{{"min_sqnr_db", budget.minSqnr},
                      {"max_drop", budget.maxDrop},
                      {"max_bytes", budget.maxBytes},
                      {"max_ram_bytes", budget.maxRam},
                      {"max_microseconds", budget.maxMicroseconds},
                      {"confirmed", !result.unconfirmedDrop},
                      {"held_out_samples", result.heldOutSamples},
                      {"sqnr_db", result.sqnr},
                      {"drop", budget.maxDrop ? result.drop : std::nullopt},
                      {"peak_ram_bytes", result.model.peakRam},
                      {"arena_bytes", result.model.arena},
                      {"curve", std::move(curve)}};
}

static std::string summarize(const Budget &budget, const BudgetResult &result) {
  std::string line = llvm::formatv(
      "Budget  {0}: {1:f1} dB",
      result.unconfirmedDrop ? "not confirmed" : "met", result.sqnr);
  if (budget.maxDrop)
    line += llvm::formatv(" and a drop of {0:f1} points in {1}", *result.drop,
                          result.dropIsOfTop1 ? "top-1" : "agreement");
  line += " on " + formatCount(result.heldOutSamples, "held-out sample");
  if (budget.maxRam)
    line += ", " + formatBytes(result.model.getRam()) + " of RAM";
  if (budget.maxMicroseconds)
    line += ", a predicted " +
            formatPredictedTime(result.model.microseconds, /*estimated=*/false);
  return line + "\n";
}

FailureOr<BuiltModel>
litefit::finishWithinBudget(ModuleOp module, Evaluator &evaluator,
                            const CompileOptions &options, ModelBuilder finish,
                            ModelRefiner refine, CompileReport &report) {
  llvm::Expected<Platform> platform = Platform::loadOrStock(options.targets);
  if (!platform)
    return emitError(module.getLoc()) << toString(platform.takeError());

  const Budget &budget = options.budget;
  FailureOr<Planner> planner =
      Planner::create(module, evaluator, budget, *platform, options.quantize,
                      /*inStages=*/!options.splitFolder.empty());
  if (failed(planner))
    return failure();

  // The model is tiled last of all, so here only a copy is, for its sizes.
  std::optional<uint64_t> maxRam = budget.maxRam;
  uint64_t leastArena = UINT64_MAX;
  std::string leastPeak;
  auto measure = [&](FailureOr<BuiltModel> model) -> FailureOr<BuiltModel> {
    if (failed(model))
      return failure();
    std::optional<TiledModel> tiled;
    if (plansArena(*platform))
      tiled = tileToFit(*model->module, *platform, maxRam.value_or(UINT64_MAX));
    ModuleOp written = tiled ? *tiled->module : *model->module;
    FailureOr<uint64_t> bytes = getExportedSize(written);
    if (failed(bytes))
      return failure();
    std::optional<Arena> arena = predictArena(written, *platform);
    model->bytes = *bytes;
    model->microseconds = predictTime(written, *platform);
    model->peakRam = getPeakBytes(written, arena, *platform);
    if (arena)
      model->arena = arena->bytes;
    if (tiled && tiled->arena.bytes < leastArena) {
      leastArena = tiled->arena.bytes;
      leastPeak = describePeak(tiled->arena, *platform);
    }
    return model;
  };
  auto build = [&](OwningOpRef<ModuleOp> trial, Evaluator *fitted) {
    return measure(finish(std::move(trial), fitted));
  };
  auto rebuild = [&](const BuiltModel &model) {
    return measure(refine(model));
  };
  FailureOr<BudgetResult> result =
      planner->meet(budget, build, refine ? ModelRefiner(rebuild) : nullptr);
  if (failed(result)) {
    if (maxRam && !leastPeak.empty() && leastArena > *maxRam)
      emitRemark(module.getLoc()) << "the least arena found is " << leastArena
                                  << " bytes: " << leastPeak;
    return failure();
  }

  if (result->unconfirmedDrop)
    emitWarning(module.getLoc()) << llvm::formatv(
        "no answer changed, but {0} held-out samples can't rule out a drop of "
        "{1:f1} points; give more --data to confirm --max-drop",
        result->heldOutSamples, *result->unconfirmedDrop);
  json::Object section = toJSON(budget, *result);
  if (includesPage(options.reports)) {
    FailureOr<json::Array> candidates =
        measureCandidates(*planner, options, *result, build);
    if (failed(candidates))
      return failure();
    section["candidates"] = std::move(*candidates);
  }
  report.sections["budget"] = std::move(section);
  report.sectionsText += summarize(budget, *result);
  return std::move(result->model);
}

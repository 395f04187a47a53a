//===- Budgeting.cpp - A compile with a budget ----------------------------===//

#include "Driver/Budgeting.h"

#include "Flatbuffer/Export.h"
#include "Place/Memory.h"
#include "Report/Text.h"
#include "Targets/Platform.h"
#include "llvm/Support/FormatVariadic.h"

using namespace litefit;
namespace json = llvm::json;

/// What stock LiteRT runs a model with, unless told otherwise.
static const std::string defaultTarget = "xnnpack";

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
                      {"held_out_samples", result.heldOutSamples},
                      {"sqnr_db", result.sqnr},
                      {"drop", budget.maxDrop ? result.drop : std::nullopt},
                      {"peak_ram_bytes", result.model.peakRam},
                      {"curve", std::move(curve)}};
}

static std::string summarize(const Budget &budget, const BudgetResult &result) {
  std::string line = llvm::formatv("Budget  met: {0:f1} dB", result.sqnr);
  if (budget.maxDrop)
    line += llvm::formatv(" and a drop of {0:f1} points in {1}", *result.drop,
                          result.dropIsOfTop1 ? "top-1" : "agreement");
  line += " on " + formatCount(result.heldOutSamples, "held-out sample");
  if (budget.maxRam)
    line += ", " + formatBytes(result.model.peakRam) + " of RAM";
  return line + "\n";
}

FailureOr<OwningOpRef<ModuleOp>>
litefit::finishWithinBudget(ModuleOp module, const Samples &samples,
                            const CompileOptions &options, Finisher finish,
                            CompileReport &report) {
  llvm::Expected<Platform> platform =
      Platform::load(options.targets.empty() ? ArrayRef(defaultTarget)
                                             : ArrayRef(options.targets));
  if (!platform)
    return emitError(module.getLoc()) << toString(platform.takeError());

  if (options.budget.maxRam && hasDynamicSizes(module))
    emitWarning(
        module.getLoc(),
        "--max-ram counts each dynamic size of the inputs as 1; convert "
        "the model with the sizes that it will run at");

  auto build = [&](OwningOpRef<ModuleOp> trial,
                   const Samples *fitted) -> FailureOr<BuiltModel> {
    if (failed(finish(*trial, fitted)))
      return failure();
    // An order that a target's partitioner depends on is left alone.
    if (options.budget.maxRam && options.targets.empty())
      orderForLowMemory(*trial);
    FailureOr<uint64_t> bytes = getExportedSize(*trial);
    if (failed(bytes))
      return failure();
    uint64_t peakRam = getPeakActivationBytes(*trial);
    return BuiltModel{std::move(trial), *bytes, peakRam};
  };
  FailureOr<BudgetResult> result = meetBudget(
      module, samples, options.budget, *platform, options.quantize, build);
  if (failed(result))
    return failure();

  for (Diagnostic &diagnostic : result->model.diagnostics)
    module.getContext()->getDiagEngine().emit(std::move(diagnostic));
  report.sections["budget"] = toJSON(options.budget, *result);
  report.sectionsText += summarize(options.budget, *result);
  return std::move(result->model.module);
}

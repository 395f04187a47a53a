//===- OtherBudgets.cpp - What a tighter or looser budget gives -----------===//

#include "Driver/Pipeline/OtherBudgets.h"

#include "Dialect/BlobStore.h"
#include "Support/Diagnostics.h"
#include "Support/Progress.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace litefit;
namespace json = llvm::json;

static std::string formatNumber(double number) {
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.15g", number);
  return text;
}

static std::string toFlags(const Budget &budget) {
  SmallVector<std::string> flags;
  auto add = [&](StringRef flag, std::optional<double> limit,
                 StringRef unit = "") {
    if (limit)
      flags.push_back((flag + " " + formatNumber(*limit) + unit).str());
  };
  add("--min-sqnr", budget.minSqnr);
  add("--max-drop", budget.maxDrop);
  add("--max-size", budget.maxBytes);
  add("--max-ram", budget.maxRam);
  add("--max-latency", budget.maxMicroseconds, "us");
  return llvm::join(flags, " ");
}

/// Moves one limit `steps` towards a more accurate model, to a number that its
/// flag states exactly. RAM stays, as models are tiled for it.
static Budget shift(Budget budget, const BudgetResult &chosen, int steps) {
  if (budget.minSqnr)
    budget.minSqnr = std::round(std::min(chosen.sqnr, 60.0)) + 4 * steps;
  else if (budget.maxDrop)
    budget.maxDrop = std::min(std::ldexp(*budget.maxDrop, -steps), 100.0);
  else if (budget.maxMicroseconds)
    budget.maxMicroseconds =
        std::ceil(chosen.model.microseconds * std::pow(1.15, steps));
  else if (budget.maxBytes)
    budget.maxBytes = chosen.model.bytes * std::pow(1.15, steps);
  return budget;
}

FailureOr<json::Array> litefit::measureCandidates(const Planner &planner,
                                                  const CompileOptions &options,
                                                  const BudgetResult &chosen,
                                                  ModelBuilder build) {
  json::Array candidates;
  std::vector<std::pair<double, uint64_t>> seen;
  auto add = [&](const BudgetResult &result, const std::string &flags) {
    std::pair figures(result.sqnr, result.model.bytes);
    if (llvm::is_contained(seen, figures))
      return;
    seen.push_back(figures);
    candidates.push_back(
        json::Object{{"sqnr_db", result.sqnr},
                     {"drop", result.drop},
                     {"bytes", result.model.bytes},
                     {"microseconds", result.model.microseconds},
                     {"chosen", &result == &chosen},
                     {"flags", flags}});
  };
  std::string own = toFlags(options.budget);
  add(chosen, own);

  ModuleOp kept = *chosen.model.module;
  ScopedDiagnosticHandler drop(kept.getContext(), dropAllButErrors);
  constexpr int steps[] = {-1, 1, -2, 2};
  Progress progress("Trying other budgets", std::size(steps));
  for (int step : steps) {
    Budget other = shift(options.budget, chosen, step);
    std::string flags = toFlags(other);
    if (flags != own) {
      tfl::ConstantScope constants(kept);
      auto result = planner.tryToMeet(other, build);
      if (failed(result))
        return failure();
      if (*result)
        add(**result,
            options.effort == Effort::Max ? flags + " --effort full" : flags);
    }
    progress.advance();
  }
  return candidates;
}

//===- Reports.cpp - What --report adds to a command ----------------------===//

#include "Driver/Reports.h"

#include "Driver/Placement.h"
#include "Place/Runs.h"
#include "Report/Inventory.h"
#include "Report/ReportFile.h"

using namespace litefit;
namespace json = llvm::json;

bool litefit::includesPage(ArrayRef<std::string> reports) {
  return llvm::any_of(reports, isPage);
}

LogicalResult litefit::addPrediction(json::Object &report, ModuleOp module,
                                     ModuleOp reference,
                                     ArrayRef<std::string> targets, Job &job) {
  llvm::Expected<Platform> platform = Platform::loadOrStock(targets);
  if (!platform)
    return job.check(platform.takeError());
  json::Object placement = describePlacement(module, *platform);
  placement["assumed"] = targets.empty();
  if (reference)
    placement["reference_microseconds"] = predictTime(reference, *platform);
  report["placement"] = std::move(placement);
  return success();
}

void litefit::addDevices(json::Array &ops, const json::Object &placement) {
  for (auto [op, placed] : llvm::zip_equal(ops, *placement.getArray("ops")))
    for (const auto &[key, value] : *placed.getAsObject())
      op.getAsObject()->try_emplace(key, value);
}

void litefit::addOps(json::Object &report, ModuleOp module) {
  json::Array ops = describeOps(module);
  if (const json::Object *placement = report.getObject("placement"))
    addDevices(ops, *placement);
  report["ops"] = std::move(ops);
}

LogicalResult litefit::writeReports(ArrayRef<std::string> paths,
                                    const json::Value &report, Job &job) {
  OutputTransaction transaction;
  for (StringRef path : paths)
    if (failed(job.check(writeReport(path, report))))
      return failure();
  return job.check(transaction.commit());
}

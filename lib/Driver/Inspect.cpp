//===- Inspect.cpp - litefit inspect --------------------------------------===//

#include "Driver/Commands.h"
#include "Driver/Job.h"
#include "Driver/Placement.h"
#include "Driver/Reports.h"
#include "Report/Inventory.h"
#include "llvm/Support/FormatVariadic.h"

using namespace litefit;

LogicalResult litefit::inspect(const InspectOptions &options,
                               raw_ostream &out) {
  Job job;
  llvm::Expected<Platform> platform = Platform::load(options.targets);
  if (!platform)
    return job.check(platform.takeError());
  OwningOpRef<ModuleOp> module = job.readModel(options.model);
  if (!module)
    return failure();

  uint64_t bytes = getFileSize(options.model);
  if (!options.json) {
    printModel(*module, bytes, out);
    if (!options.targets.empty())
      printPlacement(*module, *platform, out);
    return success();
  }
  llvm::json::Object report = describeModel(*module, bytes);
  if (!options.targets.empty()) {
    llvm::json::Object placement = describePlacement(*module, *platform);
    addDevices(*report.getArray("ops"), placement);
    for (auto &[key, value] : placement)
      report.try_emplace(key.str(), std::move(value));
  }
  out << llvm::formatv("{0:2}\n", llvm::json::Value(std::move(report)));
  return success();
}

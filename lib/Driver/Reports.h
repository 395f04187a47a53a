//===- Reports.h - What --report adds to a command ------------------------===//

#ifndef LITEFIT_DRIVER_REPORTS_H
#define LITEFIT_DRIVER_REPORTS_H

#include "Driver/Job.h"
#include "llvm/Support/JSON.h"

namespace litefit {

/// A page shows what takes time to measure; JSON alone does without it.
bool includesPage(ArrayRef<std::string> reports);

/// Adds `placement` to `report`, with the time of the `reference`, if there is
/// one, beside that of `module`. Without `targets` it is for stock LiteRT.
LogicalResult addPrediction(llvm::json::Object &report, ModuleOp module,
                            ModuleOp reference, ArrayRef<std::string> targets,
                            Job &job);

/// Gives each of `ops` what `placement` says of it.
void addDevices(llvm::json::Array &ops, const llvm::json::Object &placement);

/// Adds the ops of `module` to `report`.
void addOps(llvm::json::Object &report, ModuleOp module);

LogicalResult writeReports(ArrayRef<std::string> paths,
                           const llvm::json::Value &report, Job &job);

} // namespace litefit

#endif // LITEFIT_DRIVER_REPORTS_H

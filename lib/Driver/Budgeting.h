//===- Budgeting.h - A compile with a budget ------------------------------===//

#ifndef LITEFIT_DRIVER_BUDGETING_H
#define LITEFIT_DRIVER_BUDGETING_H

#include "Driver/Options.h"
#include "Report/CompileReport.h"

namespace litefit {

/// Takes a calibrated module through the rest of the pipeline.
using Finisher = function_ref<LogicalResult(ModuleOp, const Samples *)>;

/// Finishes clones of `module` until one meets the budget, and returns that.
FailureOr<OwningOpRef<ModuleOp>>
finishWithinBudget(ModuleOp module, const Samples &samples,
                   const CompileOptions &options, Finisher finish,
                   CompileReport &report);

} // namespace litefit

#endif // LITEFIT_DRIVER_BUDGETING_H

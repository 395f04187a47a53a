//===- Budgeting.h - A compile with a budget ------------------------------===//

#ifndef LITEFIT_DRIVER_PIPELINE_BUDGETING_H
#define LITEFIT_DRIVER_PIPELINE_BUDGETING_H

#include "Driver/Options.h"
#include "Report/CompileReport.h"

namespace litefit {

/// Finishes clones of `module` until one meets the budget, and returns that.
FailureOr<BuiltModel> finishWithinBudget(ModuleOp module, Evaluator &evaluator,
                                         const CompileOptions &options,
                                         ModelBuilder finish,
                                         ModelRefiner refine,
                                         CompileReport &report);

} // namespace litefit

#endif // LITEFIT_DRIVER_PIPELINE_BUDGETING_H

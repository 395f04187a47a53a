//===- OtherBudgets.h - What a tighter or looser budget gives -------------===//

#ifndef LITEFIT_DRIVER_PIPELINE_OTHERBUDGETS_H
#define LITEFIT_DRIVER_PIPELINE_OTHERBUDGETS_H

#include "Driver/Options.h"
#include "llvm/Support/JSON.h"

namespace litefit {

/// Plans and measures a model for each of a few budgets around that of
/// `options`. Returns them and the `chosen` one, each with its flags.
FailureOr<llvm::json::Array> measureCandidates(const Planner &planner,
                                               const CompileOptions &options,
                                               const BudgetResult &chosen,
                                               ModelBuilder build);

} // namespace litefit

#endif // LITEFIT_DRIVER_PIPELINE_OTHERBUDGETS_H

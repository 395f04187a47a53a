//===- Placing.h - The passes that make a model fast where it runs --------===//

#ifndef LITEFIT_DRIVER_PIPELINE_PLACING_H
#define LITEFIT_DRIVER_PIPELINE_PLACING_H

#include "Driver/Pipeline/Passes.h"

namespace litefit {

/// Gives the ops of a conditioned module their fastest types, unless a budget
/// or a flag has decided those.
void addPlanningPasses(OpPassManager &pm, const CompileState &state);

/// Rewrites and orders the ops of a quantized module for its devices.
void addPlacingPasses(OpPassManager &pm, const CompileState &state);

} // namespace litefit

#endif // LITEFIT_DRIVER_PIPELINE_PLACING_H

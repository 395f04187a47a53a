//===- Runs.h - How often each subgraph runs ------------------------------===//

#ifndef LITEFIT_PLACE_RUNS_H
#define LITEFIT_PLACE_RUNS_H

#include "Targets/PlacementReport.h"

namespace litefit {

/// For one run of each entry point. Each branch of an IF counts as taken, and
/// what CALL_ONCE calls as already done.
SubgraphRuns countRuns(mlir::ModuleOp module);

/// The microseconds of those runs, as the platform's partitioners will place
/// them.
double predictTime(mlir::ModuleOp module, const Platform &platform);

} // namespace litefit

#endif // LITEFIT_PLACE_RUNS_H

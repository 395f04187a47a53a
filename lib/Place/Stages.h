//===- Stages.h - A placed function as a sequence of devices' turns -------===//

#ifndef LITEFIT_PLACE_STAGES_H
#define LITEFIT_PLACE_STAGES_H

#include "Dialect/TFLDialect.h"
#include "Targets/Platform.h"

namespace litefit::place {

struct Stage {
  const Target *device;
  /// In an order in which they can run; without constants and variables.
  std::vector<Operation *> ops;
};

/// The CPU and each accelerator in turn run whatever has their `tac.device`
/// and is ready, as the runtime's partitioner has them do. No stage is empty.
std::vector<Stage> getStages(func::FuncOp function, const Platform &platform);

/// The functions that `op` names.
SmallVector<func::FuncOp> getCallees(Operation *op,
                                     SymbolTableCollection &symbols);

} // namespace litefit::place

#endif // LITEFIT_PLACE_STAGES_H

//===- Legalize.h - Applies the rewrites that help a device ---------------===//

#ifndef LITEFIT_PLACE_REWRITES_LEGALIZE_H
#define LITEFIT_PLACE_REWRITES_LEGALIZE_H

#include "Dialect/TFLDialect.h"
#include "Targets/Target.h"

namespace litefit::place {

/// Replaces each op for which some sequence of the device's rewrites gives ops
/// that the device runs, if it can't run the op itself or they take less time.
void optimizeFor(const Target &device, func::FuncOp function);

/// Costs are fitted, and say nothing of fewer microseconds than this.
inline constexpr double leastGain = 5;

/// The same, but only where that saves `leastGain`, be it on the host.
void speedUpFor(const Target &device, func::FuncOp function);

/// Rewrites an op that `device` takes and gets wrong into ops that it runs or,
/// failing that, refuses.
void avoidFault(const Target &device, Operation *op);

/// Whether `device` runs `op` and unpacks its constants, as they are or after
/// rewrites that leave them packed.
bool canRewriteFor(const Target &device, Operation *op);

/// Applies `rewrite` once to each op that it fits, whatever the cost. Returns
/// whether there was any.
bool applyEverywhere(Rewrite rewrite, func::FuncOp function);

/// Erases the ops that have neither uses nor effects.
void eraseDeadOps(Block &block);

} // namespace litefit::place

#endif // LITEFIT_PLACE_REWRITES_LEGALIZE_H

//===- Alternatives.h - What a device makes of ops, and in what time ------===//

#ifndef LITEFIT_PLACE_ALTERNATIVES_H
#define LITEFIT_PLACE_ALTERNATIVES_H

#include "Dialect/TFLDialect.h"
#include "Targets/Platform.h"

namespace litefit::place {

/// A copy of `source` after the device's rewrites; null if the device can't run
/// it even so.
OwningOpRef<func::FuncOp> makeAlternative(func::FuncOp source,
                                          const Target &device);

/// The microseconds of an outlined function, without the conversions of its
/// arguments and results.
double computeCost(func::FuncOp function, const Target &device);

struct OpPlacement {
  /// Index into the platform's devices.
  unsigned device;
  double microseconds;
};

/// Each device that has an alternative for `op` alone, in the order in which
/// they claim ops, and its cost there. An op that has none is left to the CPU.
SmallVector<OpPlacement> findPlacements(Operation *op,
                                        const Platform &platform);

} // namespace litefit::place

#endif // LITEFIT_PLACE_ALTERNATIVES_H

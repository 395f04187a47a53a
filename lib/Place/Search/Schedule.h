//===- Schedule.h - An order of steps that needs little memory ------------===//

#ifndef LITEFIT_PLACE_SEARCH_SCHEDULE_H
#define LITEFIT_PLACE_SEARCH_SCHEDULE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <vector>

namespace litefit::place {

/// A buffer lives from the step that writes it, or from the start if none
/// does, to the last step that reads it.
struct MemoryGraph {
  struct Buffer {
    uint64_t bytes = 0;
    /// Lives to the end.
    bool isKept = false;
  };
  struct Step {
    /// No buffer is listed twice.
    llvm::SmallVector<unsigned, 2> reads, writes;
    /// Needed only while the step runs.
    uint64_t scratchBytes = 0;
  };

  std::vector<Buffer> buffers;
  /// Each step comes after those whose buffers it reads.
  std::vector<Step> steps;
};

/// The most bytes that are live at once when the steps run in `order`.
uint64_t getPeakBytes(const MemoryGraph &graph, llvm::ArrayRef<unsigned> order);

/// A valid order whose peak is no higher than that of the graph's own order,
/// which it keeps unless it finds a lower one. For up to 12 steps, and for
/// larger graphs with few parallel branches, it is the lowest.
std::vector<unsigned> orderForLowPeak(const MemoryGraph &graph);

} // namespace litefit::place

#endif // LITEFIT_PLACE_SEARCH_SCHEDULE_H

//===- RangeSearch.h - Ranges that give up extremes for finer steps -------===//

#ifndef LITEFIT_ACCURACY_RANGESEARCH_H
#define LITEFIT_ACCURACY_RANGESEARCH_H

#include "Calibrate/Statistics.h"
#include "Evaluate/Samples.h"

namespace litefit {

/// Narrows each 8-bit range to where its histogram in `statistics` has the
/// least squared error, clipping counted `clippingWeight` times.
bool clipByHistograms(ModuleOp module, const Statistics &statistics,
                      double clippingWeight);

/// Finds the few tensors whose rounding hurts the outputs most, and narrows
/// their ranges for as long as the outputs gain. Tells whether any changed.
FailureOr<bool> searchRanges(ModuleOp module, const Samples &samples);

} // namespace litefit

#endif // LITEFIT_ACCURACY_RANGESEARCH_H

//===- Histogram.h - Counts that merge exactly ----------------------------===//

#ifndef LITEFIT_CALIBRATE_HISTOGRAM_H
#define LITEFIT_CALIBRATE_HISTOGRAM_H

#include "Dialect/Ranges.h"

namespace litefit {

/// Bins of width 2^exponent on both sides of zero. Widening joins whole bins,
/// so the counts depend neither on the order of values nor on their sharding.
struct Histogram {
  static constexpr int binsPerSide = 2048;
  static constexpr int minExponent = -100, maxExponent = 117;

  int exponent = minExponent;
  /// Empty, or `2 * binsPerSide` counts from the most negative bin up.
  std::vector<int64_t> counts;
  /// Zeros have no bin, as every quantized type holds them exactly.
  int64_t zeros = 0;

  /// Counts an even spread of `values`, which are finite and within `range`.
  void add(ArrayRef<float> values, tfl::Range range);
  void merge(Histogram other);

  double getBinWidth() const;

  /// `range` without the share `tail` of all values at each end.
  tfl::Range findPercentileRange(tfl::Range range, double tail) const;

  /// The part of `range` with the least squared error at `bits` bits, when the
  /// error of clipping counts `clippingWeight` times that of rounding.
  tfl::Range findLeastErrorRange(tfl::Range range, unsigned bits,
                                 double clippingWeight = 1) const;

private:
  void widen(int newExponent);
};

} // namespace litefit

#endif // LITEFIT_CALIBRATE_HISTOGRAM_H

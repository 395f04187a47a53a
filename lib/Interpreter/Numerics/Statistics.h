//===- Statistics.h - Vector loops that measure and quantize floats -------===//

#ifndef LITEFIT_INTERPRETER_NUMERICS_STATISTICS_H
#define LITEFIT_INTERPRETER_NUMERICS_STATISTICS_H

#include "llvm/ADT/ArrayRef.h"

namespace litefit {

struct Extremes {
  /// +infinity and -infinity if there are no values.
  float min, max;
  /// If false, some value is NaN or infinite, and `min` and `max` are void.
  bool finite;
};

Extremes findExtremes(llvm::ArrayRef<float> values);

/// Overwrites `min`, `max` and `sum` with those of each channel, where `values`
/// are whole rows of `min.size()` channels. Returns whether all values are
/// finite; if not, the outputs are void.
bool measureChannels(llvm::ArrayRef<float> values,
                     llvm::MutableArrayRef<float> min,
                     llvm::MutableArrayRef<float> max,
                     llvm::MutableArrayRef<float> sum);

/// The values scale * (q - zeroPoint) for integers q from `min` to `max`.
struct QuantizationGrid {
  float scale;
  int64_t zeroPoint, min, max;
};

/// Writes the nearest point of `grid` for each value. `out` may be `values`.
void fakeQuantize(llvm::ArrayRef<float> values, const QuantizationGrid &grid,
                  float *out);

/// The sum of the squared changes that `fakeQuantize` would make.
double sumQuantizationError(llvm::ArrayRef<float> values,
                            const QuantizationGrid &grid);

struct SquaredSums {
  double signal, error;
};

/// The sums of reference^2 and of (actual - reference)^2.
SquaredSums sumSquaredError(llvm::ArrayRef<float> reference,
                            llvm::ArrayRef<float> actual);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_NUMERICS_STATISTICS_H

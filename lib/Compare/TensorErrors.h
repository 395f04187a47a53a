//===- TensorErrors.h - Where one model departs from another --------------===//

#ifndef LITEFIT_COMPARE_TENSORERRORS_H
#define LITEFIT_COMPARE_TENSORERRORS_H

#include "Compare/TensorPairs.h"
#include "Dialect/Ranges.h"
#include "Evaluate/Samples.h"

#include <array>

namespace litefit {

/// The reference's values of a tensor, at the candidate's scale.
struct Distribution {
  static constexpr size_t bins = 48;

  tfl::Range range;
  /// Equal parts of `range`. Exact zeros have no bin.
  std::array<int64_t, bins> counts = {};
  int64_t zeros = 0;
  /// The values beyond those that the candidate's type can hold.
  int64_t clipped = 0;
};

struct TensorError {
  TensorPair pair;
  /// With the error of all earlier layers.
  double sqnr;
  /// With only the error that its own layer adds.
  double localSqnr;
  /// Of the error at the outputs, from 0 to 1.
  double share = 0;
  /// False if only the sum of its share and its neighbours' was measured.
  bool isShareMeasured = true;
  bool isRescaled = false;
  Distribution distribution;
};

struct TensorErrors {
  /// In the candidate's order; those that no sample reached are left out.
  std::vector<TensorError> tensors;
  size_t samples = 0;

  /// The tensors that add error, those that hurt the outputs most first.
  std::vector<const TensorError *> rank() const;
};

/// Measures each tensor that both models have, on a few of `samples`. If
/// `mayBeRescaled`, a tensor whose channels differ by a factor and an offset
/// that the candidate undoes later is compared without them.
FailureOr<TensorErrors> compareTensors(ModuleOp reference, ModuleOp candidate,
                                       const Samples &samples,
                                       bool mayBeRescaled);

} // namespace litefit

#endif // LITEFIT_COMPARE_TENSORERRORS_H

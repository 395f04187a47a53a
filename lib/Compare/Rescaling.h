//===- Rescaling.h - Finds the tensors whose channels were rescaled -------===//
//
// Equalization and centring scale and shift a tensor's channels, and undo that
// in its readers. The tensor keeps its name, and the difference is no error.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_COMPARE_RESCALING_H
#define LITEFIT_COMPARE_RESCALING_H

#include "Compare/TensorPairs.h"
#include "Evaluate/Samples.h"

namespace litefit {

/// candidate = gain * reference + offset, for each index of the last axis.
/// Empty, it leaves values as they are.
struct Rescaling {
  std::vector<float> gain, offset;

  bool empty() const { return gain.empty(); }
  void apply(MutableArrayRef<float> values) const;
  void undo(MutableArrayRef<float> values) const;
};

/// One for each of `pairs`.
FailureOr<std::vector<Rescaling>> findRescalings(ModuleOp reference,
                                                 ModuleOp candidate,
                                                 ArrayRef<TensorPair> pairs,
                                                 const Samples &samples);

} // namespace litefit

#endif // LITEFIT_COMPARE_RESCALING_H

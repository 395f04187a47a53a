//===- Recording.h - One model's tensors, kept to meet another's ----------===//

#ifndef LITEFIT_COMPARE_RECORDING_H
#define LITEFIT_COMPARE_RECORDING_H

#include "Compare/TensorPairs.h"
#include "Evaluate/Runner.h"

#include <cmath>

namespace litefit {

/// False for NaN, infinity, and the huge negative numbers that stand for minus
/// infinity in an attention mask. Any of them would drown all other elements.
inline bool isOrdinary(float value) {
  return value > -1e8f && value < INFINITY;
}

/// As many of `samples`, up to a few, as take `bytes` of recording.
size_t countSamplesWithin(size_t bytes, ArrayRef<TensorPair> pairs,
                          const Samples &samples);

/// The candidate's side of some pairs, on each of a few samples.
class Recording {
public:
  /// One computation of a pair's tensor, of which a loop has many.
  struct Event {
    size_t position;
    unsigned pair;
    /// What the reference has just computed. Its readers see any change.
    MutableArrayRef<float> live;
    /// What the candidate had in its place. Later replays see any change.
    MutableArrayRef<float> recorded;
  };
  /// By position, then by output. An uncomputed output is empty.
  using Outputs = std::vector<std::vector<std::vector<float>>>;

  static FailureOr<Recording> make(ModuleOp reference, ModuleOp candidate,
                                   ArrayRef<TensorPair> pairs,
                                   const Samples &samples);

  /// Runs the reference on the first `count` samples, several at a time.
  FailureOr<Outputs> replay(function_ref<void(const Event &)> visit,
                            size_t count = -1);

private:
  Samples samples;
  Runner reference;
  /// By position, then by pair, then in the order of computation.
  std::vector<std::vector<std::vector<std::vector<float>>>> tensors;
};

} // namespace litefit

#endif // LITEFIT_COMPARE_RECORDING_H

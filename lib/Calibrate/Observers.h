//===- Observers.h - The values that calibration watches ------------------===//

#ifndef LITEFIT_CALIBRATE_OBSERVERS_H
#define LITEFIT_CALIBRATE_OBSERVERS_H

#include "Calibrate/Statistics.h"
#include "Interpreter/Interpreter.h"

namespace litefit {

struct Observation {
  Probe probe;
  /// Unique, and made of the value's place alone: "main/arg0", "main/op7:0".
  std::string id;
};

/// Each f32 value that is no constant, and the intermediates of fused LSTMs.
/// Observers already in the IR change nothing here.
std::vector<Observation> listObservations(ModuleOp module);

/// What an observer collects besides the range.
struct Measures {
  bool channels = false, histogram = false, rowPeaks = false;
};

struct ObservedValue {
  Observation observation;
  Measures measures;
};

/// Gives an observer to each of `listObservations` that has none. With
/// `histograms`, old and new ones all collect a histogram.
LogicalResult insertObservers(ModuleOp module, bool histograms);
bool hasObservers(ModuleOp module);
/// Those of `listObservations` that have an observer.
FailureOr<std::vector<ObservedValue>> listObservedValues(ModuleOp module);
void eraseObservers(ModuleOp module);

} // namespace litefit

#endif // LITEFIT_CALIBRATE_OBSERVERS_H

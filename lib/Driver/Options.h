//===- Options.h - What each command is asked to do -----------------------===//

#ifndef LITEFIT_DRIVER_OPTIONS_H
#define LITEFIT_DRIVER_OPTIONS_H

#include "Accuracy/Accuracy.h"
#include "Budget/Budget.h"
#include "Calibrate/Calibrate.h"
#include "Evaluate/Samples.h"
#include "Quantize/Options.h"
#include "Simplify/Passes.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"

namespace litefit {

enum class Effort { Fast, Full, Max };
inline constexpr llvm::StringLiteral effortNames[] = {"fast", "full", "max"};

struct CompileOptions {
  std::string model, output;
  std::vector<std::string> reports;
  SimplifyOptions simplify;
  SampleOptions samples;
  /// Files of statistics that `calibrate` saved.
  std::vector<std::string> ranges;
  std::optional<tfl::Range> defaultRange;
  CalibrationMethod calibration = CalibrationMethod::Auto;
  QuantizeOptions quantize;
  AccuracyOptions accuracy;
  Budget budget;
  /// Writes a model that would be refused as useless or unproven.
  bool allowPoorAccuracy = false;
  /// Per-op rules to read, and where to write those that were chosen.
  std::string recipe, savedRecipe;
  /// The oldest release of the runtime that must run the model.
  std::optional<llvm::VersionTuple> runtimeVersion;
  Effort effort = Effort::Full;
  /// Built-in names or files, and pins as `PATTERN=DEVICE`.
  std::vector<std::string> targets, pins;
  /// Where to write a model for each stage; nowhere if empty.
  std::string splitFolder;
  /// Prints on standard error the module after each of these passes, and the
  /// time that each pass took.
  std::vector<std::string> printIrAfter;
  bool timing = false;
};

/// Whether the budget is only one on TFLite Micro's arena. Tiling meets that
/// without a search among precisions.
bool limitsOnlyArena(const CompileOptions &options);

/// Fails if the options contradict each other, in the words of the flags.
llvm::Error validate(const CompileOptions &options);

struct CalibrateOptions {
  std::string model, output;
  SimplifyOptions simplify;
  SampleOptions samples;
};

struct CompareOptions {
  std::string reference, candidate;
  SampleOptions samples;
  std::vector<std::string> reports;
  /// The command fails if an output has less.
  std::optional<double> minSqnr;
  bool json = false;
};

struct InspectOptions {
  std::string model;
  std::vector<std::string> targets;
  bool json = false;
};

} // namespace litefit

#endif // LITEFIT_DRIVER_OPTIONS_H

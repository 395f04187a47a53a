//===- CompileReport.h - What a compile did -------------------------------===//

#ifndef LITEFIT_REPORT_COMPILEREPORT_H
#define LITEFIT_REPORT_COMPILEREPORT_H

#include "Evaluate/Comparison.h"
#include "Report/Inventory.h"

namespace litefit {

llvm::json::Array describeOutputs(llvm::ArrayRef<OutputError> errors);

struct CompileReport {
  /// An op with less than the precision that was asked for.
  struct Fallback {
    std::string op, tensor, precision, reason;
  };

  /// The ops that were widened since the outputs needed it.
  struct Widening {
    size_t ops;
    PartError worstBefore;
  };

  /// Takes the ops and the interface from the finished model.
  void describe(mlir::ModuleOp module);

  llvm::json::Object toJSON() const;
  /// The few lines that end a run.
  void printSummary(llvm::raw_ostream &os) const;

  std::string modelPath, outputPath;
  uint64_t modelBytes = 0, outputBytes = 0;
  std::string scheme, effort;
  bool sourceIsFloat = true;
  /// The samples that calibration read, and those `outputs` is estimated on.
  size_t calibrationSamples = 0, measuredSamples = 0;
  /// Those of them that were set aside before anything was chosen or fitted.
  size_t samplesSetAside = 0;
  OpCounts ops;
  llvm::json::Array signatures;
  std::vector<Fallback> fallbacks;
  std::optional<Widening> widening;
  /// Predicted, in microseconds, for the model as it came and as it is written.
  struct Time {
    double source = 0, output = 0;
    /// On stock LiteRT, as no target was named.
    bool isStock = false;
    bool isEstimate = false;
  };
  std::optional<Time> time;
  std::vector<OutputError> outputs;
  std::vector<std::string> warnings, notes;

  /// What optional phases add: top-level JSON fields, and lines of the summary.
  llvm::json::Object sections;
  std::string sectionsText;
};

} // namespace litefit

#endif // LITEFIT_REPORT_COMPILEREPORT_H

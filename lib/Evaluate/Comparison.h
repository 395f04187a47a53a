//===- Comparison.h - The error at a model's outputs ----------------------===//

#ifndef LITEFIT_EVALUATE_COMPARISON_H
#define LITEFIT_EVALUATE_COMPARISON_H

#include "Evaluate/Runner.h"

namespace litefit {

/// Signal over noise in dB, kept within -150 to 150.
double computeSqnr(double signal, double noise);

/// One output against the reference's, summed over samples.
struct OutputError {
  /// "signature/output" if the model has several signatures.
  std::string name;
  double signal = 0, noise = 0;
  /// Top-1 answers, one for each row of the last axis; none if that is 1 long.
  int64_t answers = 0, agreeing = 0;
  /// The answers that have a label, and those of them that are right.
  int64_t labelled = 0, correct = 0, referenceCorrect = 0;

  double getSqnr() const { return computeSqnr(signal, noise); }
  /// In percent.
  std::optional<double> getAgreement() const;
  std::optional<double> getTop1() const;
  std::optional<double> getReferenceTop1() const;
};

struct Comparison {
  /// Outputs that the interpreter can't compute are left out.
  std::vector<OutputError> outputs;
  /// Each sample's share of `getLoss()`.
  std::vector<double> sampleLosses;

  /// Noise over signal, summed over outputs.
  double getLoss() const;
  /// None without outputs.
  std::optional<double> getWorstSqnr() const;
};

/// Runs both modules side by side, in memory that does not grow with the
/// number of samples.
mlir::FailureOr<Comparison> compareModels(mlir::ModuleOp reference,
                                          mlir::ModuleOp candidate,
                                          const Samples &samples);

/// Warns, and returns false, if the samples have labels that can't be the
/// reference model's answers.
bool checkLabels(const Samples &samples, const Comparison &comparison);

/// A model's outputs on a few samples, kept to judge many candidates by. Of a
/// very large output it keeps evenly spread rows. The module may change or go
/// once this is computed.
class Reference {
public:
  static mlir::FailureOr<Reference> compute(mlir::ModuleOp module,
                                            const Samples &samples);

  const Samples &getSamples() const { return samples; }

  mlir::FailureOr<Comparison> compare(mlir::ModuleOp candidate) const;
  /// `observer` is called from all workers at once.
  mlir::FailureOr<Comparison> compare(Runner &candidate,
                                      Observer observer = nullptr) const;

private:
  Samples samples;
  /// By signature.
  std::vector<std::vector<std::string>> names;
  /// By position.
  std::vector<llvm::SmallVector<Tensor, 1>> outputs;
};

} // namespace litefit

#endif // LITEFIT_EVALUATE_COMPARISON_H

//===- ExportSamples.h - litefit samples ----------------------------------===//

#ifndef LITEFIT_DRIVER_EXPORTSAMPLES_H
#define LITEFIT_DRIVER_EXPORTSAMPLES_H

#include "Evaluate/Samples.h"

namespace litefit {

struct ExportSamplesOptions {
  std::string model, output;
  SampleOptions samples;
};

/// Writes the samples as the model is given them, in the format that
/// docs/data.md describes.
mlir::LogicalResult exportSamples(const ExportSamplesOptions &options,
                                  llvm::raw_ostream &out);

} // namespace litefit

#endif // LITEFIT_DRIVER_EXPORTSAMPLES_H

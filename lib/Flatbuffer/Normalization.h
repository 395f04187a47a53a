//===- Normalization.h - The mean and deviation in a model's metadata -----===//

#ifndef LITEFIT_FLATBUFFER_NORMALIZATION_H
#define LITEFIT_FLATBUFFER_NORMALIZATION_H

#include "mlir/IR/BuiltinOps.h"

#include <optional>

namespace litefit {

/// A model's input is `(x - mean) / std`. Each has one value, or one for each
/// channel; all are finite, and no deviation is 0.
struct Normalization {
  llvm::SmallVector<float, 3> mean;
  llvm::SmallVector<float, 3> std;
};

/// What TFLITE_METADATA says about input `index` of the first subgraph.
std::optional<Normalization> getInputNormalization(mlir::ModuleOp module,
                                                   unsigned index);

} // namespace litefit

#endif // LITEFIT_FLATBUFFER_NORMALIZATION_H

//===- Validate.h - What every model must satisfy, whatever its source ----===//

#ifndef LITEFIT_FLATBUFFER_VALIDATE_H
#define LITEFIT_FLATBUFFER_VALIDATE_H

#include "Dialect/TFLDialect.h"
#include "llvm/Support/Error.h"

namespace litefit::wire {

/// Checks the limits on rank and size, and that any scales fit the shape.
llvm::Error checkTensorType(TensorType type);

/// Fails, naming the limit, if there are more than `limit` of `things`.
llvm::Error checkCount(int64_t count, int64_t limit, StringRef things);

/// Runs MLIR's verifier, then checks every type and sparse layout, and that
/// calls neither recurse nor nest too deeply.
llvm::Error checkModule(ModuleOp module);

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_VALIDATE_H

//===- ModelFile.h - Models on disk, in the form their extension names ----===//

#ifndef LITEFIT_FLATBUFFER_MODELFILE_H
#define LITEFIT_FLATBUFFER_MODELFILE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace litefit {

/// Reads MLIR text from a .mlir, and a .tflite from any other path. Emits an
/// error and returns null if it can't.
mlir::OwningOpRef<mlir::ModuleOp> readModelFile(llvm::StringRef path,
                                                mlir::MLIRContext *context);

/// Writes MLIR text to a .mlir, a C array to a .cc, .cpp, .c or .h, and a
/// .tflite to any other path. The file is whole or absent.
mlir::LogicalResult writeModelFile(mlir::ModuleOp module, llvm::StringRef path);

} // namespace litefit

#endif // LITEFIT_FLATBUFFER_MODELFILE_H

//===- Import.h - From a .tflite to the tfl dialect -----------------------===//

#ifndef LITEFIT_FLATBUFFER_IMPORT_H
#define LITEFIT_FLATBUFFER_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBuffer.h"

namespace litefit {

/// Reads a .tflite into a verified module, or emits an error and returns null.
/// Large constants point into `file`, which lives as long as they do.
mlir::OwningOpRef<mlir::ModuleOp>
importModel(std::unique_ptr<llvm::MemoryBuffer> file,
            mlir::MLIRContext *context);

/// Maps the .tflite at `path` and reads it.
mlir::OwningOpRef<mlir::ModuleOp> importModel(llvm::StringRef path,
                                              mlir::MLIRContext *context);

} // namespace litefit

#endif // LITEFIT_FLATBUFFER_IMPORT_H

//===- Export.h - From the tfl dialect to a .tflite -----------------------===//

#ifndef LITEFIT_FLATBUFFER_EXPORT_H
#define LITEFIT_FLATBUFFER_EXPORT_H

#include "mlir/IR/BuiltinOps.h"

namespace litefit {

struct ExportOptions {
  /// Constants go outside the flatbuffer even if they would fit in its 2 GB.
  bool buffersOutside = false;
};

/// Writes `module` as a .tflite, or emits an error and writes nothing. Each
/// function is a subgraph and its ops run in their order. Constants go from
/// where they lie to `os`, equal ones once.
mlir::LogicalResult exportModel(mlir::ModuleOp module, llvm::raw_ostream &os,
                                ExportOptions options = {});

/// The exact number of bytes that `exportModel` would write.
mlir::FailureOr<uint64_t> getExportedSize(mlir::ModuleOp module);

} // namespace litefit

#endif // LITEFIT_FLATBUFFER_EXPORT_H

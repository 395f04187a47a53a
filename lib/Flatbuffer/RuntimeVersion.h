//===- RuntimeVersion.h - Which releases of the runtime load a model ------===//
//
// Releases have TensorFlow Lite's numbers, which LiteRT's sources continue.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_FLATBUFFER_RUNTIMEVERSION_H
#define LITEFIT_FLATBUFFER_RUNTIMEVERSION_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/VersionTuple.h"

namespace litefit {

/// The first release that runs `root`, which is a module or one op. Custom
/// ops, and those of which no release is known, don't count.
llvm::VersionTuple getFirstRuntime(mlir::Operation *root);

} // namespace litefit

#endif // LITEFIT_FLATBUFFER_RUNTIMEVERSION_H

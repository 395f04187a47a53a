//===- RuntimeVersion.cpp - Which releases of the runtime load a model ----===//

#include "Flatbuffer/RuntimeVersion.h"

#include "Dialect/TFLDialect.h"

using namespace litefit;
using llvm::VersionTuple;

VersionTuple litefit::getFirstRuntime(ModuleOp module) {
  VersionTuple first(1, 5, 0);
  module.walk([&](tfl::BuiltinOpInterface op) {
    size_t version = tfl::getRequiredVersion(op);
    VersionTuple own;
    if (version <= op.getSpec().runtimes.size() &&
        !own.tryParse(op.getSpec().runtimes[version - 1]))
      first = std::max(first, own);
  });
  return first;
}

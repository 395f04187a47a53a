//===- Passes.h - Placement: where, and in which type, each op runs -------===//

#ifndef LITEFIT_PLACE_PASSES_H
#define LITEFIT_PLACE_PASSES_H

#include "Dialect/TFLDialect.h"
#include "mlir/Pass/Pass.h"

namespace litefit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Place/Passes.h.inc"

struct PlaceOptions {
  /// Built-in names or files. With none, there is no placement.
  std::vector<std::string> targets;
  /// Each is `PATTERN=DEVICE`.
  std::vector<std::string> pins;
  /// The stages will be written as models of their own.
  bool willSplit = false;
  /// No quantized op may become a float one.
  bool integerOnly = false;
  /// A budget has chosen the types, and speed is no reason to change them.
  bool keepsTypes = false;
};

/// Leaves one model again, with each op's planned `tac.device`.
void buildPlacePipeline(OpPassManager &pm, const PlaceOptions &options);

} // namespace litefit

#endif // LITEFIT_PLACE_PASSES_H

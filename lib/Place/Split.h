//===- Split.h - A placed model as one model for each stage ---------------===//

#ifndef LITEFIT_PLACE_SPLIT_H
#define LITEFIT_PLACE_SPLIT_H

#include "Dialect/TFLDialect.h"
#include "Targets/Platform.h"
#include "llvm/Support/JSON.h"

namespace litefit {

struct SplitModel {
  struct File {
    std::string name;
    OwningOpRef<ModuleOp> module;
    std::string device;
    size_t ops;
    double microseconds;
    bool isEstimate;
  };
  std::vector<File> files;
  /// The content of plan.json; docs/placement.md describes it.
  llvm::json::Object plan;
};

/// Run in the plan's order, the stages compute what `module` does.
FailureOr<SplitModel> splitIntoStages(ModuleOp module,
                                      const Platform &platform);

} // namespace litefit

#endif // LITEFIT_PLACE_SPLIT_H

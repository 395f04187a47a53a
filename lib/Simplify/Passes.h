//===- Passes.h - Passes that simplify a model and keep its results -------===//

#ifndef LITEFIT_SIMPLIFY_PASSES_H
#define LITEFIT_SIMPLIFY_PASSES_H

#include "mlir/Pass/Pass.h"

#include <string>
#include <vector>

namespace litefit {

struct SimplifyOptions {
  /// Inputs that become constants, each as `INPUT=VALUE`.
  std::vector<std::string> frozenInputs;
  /// Unrolls the loops whose trip count is known.
  bool unroll = false;
  /// The result will be quantized, so compressed weights are widened to f32,
  /// and ops without an integer kernel become equal ones that have one.
  bool willQuantize = false;
};

void buildSimplifyPipeline(mlir::OpPassManager &pm,
                           const SimplifyOptions &options);

void registerSimplifyPasses();

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_PASSES_H

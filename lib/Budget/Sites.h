//===- Sites.h - The ops that a search decides on -------------------------===//

#ifndef LITEFIT_BUDGET_SITES_H
#define LITEFIT_BUDGET_SITES_H

#include "Dialect/TFLDialect.h"

namespace litefit::budget {

/// Stands for the model's caller, who gives the inputs and takes the outputs.
inline constexpr unsigned callerSite = 0;

/// Numbers, from 1, the ops that work on f32, in an attribute that clones and
/// rewrites keep. Returns the number of sites.
unsigned numberSites(ModuleOp module);
void eraseSiteNumbers(ModuleOp module);
std::optional<unsigned> getSite(Operation *op);

/// The sites at the ends of each f32 value of a module.
class Wiring {
public:
  explicit Wiring(ModuleOp module);

  /// The values that are computed, in order.
  ArrayRef<Value> getValues() const { return values; }
  unsigned getProducer(Value value) const;
  SmallVector<unsigned, 2> getConsumers(Value value) const;

private:
  SmallVector<Value> values;
  /// The arguments and results of a callee belong to the op that calls it.
  DenseMap<llvm::PointerUnion<Value, OpOperand *>, Operation *> callers;
};

} // namespace litefit::budget

#endif // LITEFIT_BUDGET_SITES_H

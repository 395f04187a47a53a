//===- ModelFacts.h - What a local rewrite must know of the whole model ---===//

#ifndef LITEFIT_SIMPLIFY_MODELFACTS_H
#define LITEFIT_SIMPLIFY_MODELFACTS_H

#include "Dialect/TFLDialect.h"

namespace litefit {

class ModelFacts {
public:
  explicit ModelFacts(ModuleOp module, bool willQuantize = false);

  bool willQuantize() const { return quantizing; }

  /// The runtime recomputes shapes, so a file may declare wrong ones. False if
  /// a call and its subgraph contradict each other, as when a tensor grows in
  /// a loop and is not marked dynamic.
  bool hasReliableShapes() const { return reliableShapes; }
  /// Keeps that for later passes, as inlining removes the evidence.
  void recordOn(ModuleOp module) const;

  /// Whether the bytes of `constant` leave the file along with `user`.
  bool isOnlyUser(Operation *user, Value constant) const;
  /// Whether `user` may take an altered copy of `constant`.
  bool canCopy(Operation *user, Value constant) const;

  /// The largest constants that may replace `op`, in bytes.
  int64_t getFoldingRoom(Operation *op) const;
  /// To be called before constants of `bytes` replace `op`.
  void chargeFolding(Operation *op, int64_t bytes);

private:
  int64_t getFreeRoom(Operation *op) const;

  bool quantizing;
  bool reliableShapes;
  /// How many more bytes folding may add to the model.
  int64_t allowance;
  /// How many constants have each buffer.
  DenseMap<Attribute, unsigned> holders;
};

} // namespace litefit

#endif // LITEFIT_SIMPLIFY_MODELFACTS_H

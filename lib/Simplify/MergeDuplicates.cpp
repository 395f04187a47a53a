//===- MergeDuplicates.cpp - Merges equal buffers and equal ops -----------===//

#include "Simplify/Editing.h"
#include "Simplify/Passes.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/Support/xxhash.h"

namespace litefit {
#define GEN_PASS_DEF_MERGEDUPLICATESPASS
#include "Simplify/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::tfl;

static uint64_t hashBytes(ArrayRef<char> bytes) {
  return llvm::xxh3_64bits(StringRef(bytes.data(), bytes.size()));
}

/// Gives constants with equal bytes the same value, which is one buffer in the
/// file. A `dense` value is unique already.
static void mergeEqualBuffers(ModuleOp module) {
  // Most buffers differ in their first bytes, and the rest is then never read.
  constexpr size_t prefix = 256;
  llvm::MapVector<std::pair<Type, uint64_t>, SetVector<Attribute>> alike;
  module.walk([&](ConstOp constant) {
    if (auto value = dyn_cast<DenseResourceElementsAttr>(constant.getValue()))
      alike[{value.getType(), hashBytes(value.getData().take_front(prefix))}]
          .insert(value);
  });

  DenseMap<Attribute, ElementsAttr> originals;
  for (auto &[key, values] : alike) {
    if (values.size() < 2)
      continue;
    DenseMap<StringRef, ElementsAttr> byContent;
    for (Attribute attribute : values) {
      auto value = cast<ElementsAttr>(attribute);
      ArrayRef<char> bytes = getBytes(value);
      originals[value] =
          byContent.insert({StringRef(bytes.data(), bytes.size()), value})
              .first->second;
    }
  }
  module.walk([&](ConstOp constant) {
    if (ElementsAttr original = originals.lookup(constant.getValue()))
      constant.setValueAttr(original);
  });
}

/// Equal ops that read a variable tensor may see different values of it.
static bool sharesVariableTensor(func::FuncOp function) {
  return llvm::any_of(function.getOps<VariableOp>(), [](VariableOp variable) {
    return variable.getResult().hasNUsesOrMore(2);
  });
}

namespace {
struct MergeDuplicatesPass
    : litefit::impl::MergeDuplicatesPassBase<MergeDuplicatesPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (mergeBuffers)
      mergeEqualBuffers(module);
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    for (auto function : module.getOps<func::FuncOp>())
      if (!sharesVariableTensor(function))
        eliminateCommonSubExpressions(rewriter, dominance, function);
    finishEditing(module);
  }
};
} // namespace

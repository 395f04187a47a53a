//===- FoldConstants.cpp - Folds constants and widens compressed weights --===//

#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Simplify/Editing.h"
#include "Simplify/Folding.h"
#include "Simplify/Passes.h"
#include "mlir/Dialect/Quant/Utils/FakeQuantSupport.h"

namespace litefit {
#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "Simplify/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::tfl;

/// States the parameters of quantization-aware training as the quantizer
/// expects them.
static void expandFakeQuant(FakeQuantOp op, RewriterBase &rewriter) {
  float width = op.getMax() - op.getMin();
  if (op.getNumBits() != 8 || !isFloat32(op.getInput()) || !isFloat32(op) ||
      !std::isfinite(width) || width < 1e-12)
    return;
  Type element = quant::fakeQuantAttrsToType(
      op.getLoc(), op.getNumBits(), op.getMin(), op.getMax(),
      op.getNarrowRange(), rewriter.getF32Type(), /*isSigned=*/true);
  rewriter.setInsertionPoint(op);
  Value stored =
      createOp<QuantizeOp>(rewriter, getDerivedLoc(op, "/quantized"),
                           withElementType(op, element), op.getInput());
  rewriter.replaceOp(
      op, createOp<DequantizeOp>(rewriter, op.getLoc(), op.getType(), stored));
}

/// Some float kernels read sparse or integer weights directly. This spells out
/// the conversion, once for all such users, so that it folds.
static void exposeConversions(ConstOp constant, OpBuilder &builder) {
  auto isWeightsOfFloatOp = [](OpOperand &use) {
    Operation *user = use.getOwner();
    const OpSpec *spec = getSpec(user);
    return spec && spec->weights.operand == int(use.getOperandNumber()) &&
           isFloat32(user->getResult(0));
  };
  if (llvm::none_of(constant->getUses(), isWeightsOfFloatOp))
    return;
  builder.setInsertionPointAfter(constant);
  Value weights = constant;
  if (constant.getSparsityAttr())
    weights = createOp<DensifyOp>(builder, constant.getLoc(),
                                  constant.getType(), weights);
  if (getQuantizedType(constant))
    weights = createOp<DequantizeOp>(
        builder, constant.getLoc(),
        withElementType(constant, builder.getF32Type()), weights);
  if (weights != constant.getResult())
    constant.getResult().replaceUsesWithIf(weights, isWeightsOfFloatOp);
}

namespace {
struct FoldConstantsPass
    : litefit::impl::FoldConstantsPassBase<FoldConstantsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRRewriter rewriter(&getContext());
    if (willQuantize) {
      module.walk([&](FakeQuantOp op) { expandFakeQuant(op, rewriter); });
      module.walk([&](ConstOp op) { exposeConversions(op, rewriter); });
    }
    // Operands come before their users, so one sweep folds whole chains.
    ModelFacts facts(module, willQuantize);
    module.walk([&](Operation *op) {
      if (facts.hasReliableShapes())
        inferShapes(op);
      (void)foldOp(op, rewriter, facts);
    });
    finishEditing(module);
  }
};
} // namespace

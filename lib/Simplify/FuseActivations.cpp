//===- FuseActivations.cpp - Recognizes activations and fuses them --------===//

#include "Dialect/Activations.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Dialect/Quantized.h"
#include "Simplify/Rewrites.h"

using namespace litefit;
using namespace litefit::tfl;

namespace {
/// An op that only clamps `input`.
struct ClampOp {
  Value input;
  Range clamp;
};
} // namespace

/// The clamp that does what `first` and then `second` do.
static Range compose(Range first, Range second) {
  return {std::clamp(first.min, second.min, second.max),
          std::clamp(first.max, second.min, second.max)};
}

/// Empty if no fused activation is `clamp`.
static StringRef getName(Range clamp) {
  for (StringRef name : {"NONE", "RELU", "RELU6", "RELU_N1_TO_1"})
    if (getClamp(name) == clamp)
      return name;
  return {};
}

static std::optional<ClampOp> matchClamp(Operation *op) {
  const OpSpec *spec = getSpec(op);
  if (!spec || op->getNumResults() != 1 || !isFloat32(op->getResult(0)) ||
      !llvm::all_of(op->getOperands(), isFloat32))
    return std::nullopt;
  if (spec->isActivation)
    if (std::optional<Range> clamp = getClamp(spec->builtinName))
      return ClampOp{op->getOperand(0), *clamp};
  if (!isa<MaximumOp, MinimumOp>(op))
    return std::nullopt;

  for (unsigned side : {1, 0}) {
    Value bound = op->getOperand(side), input = op->getOperand(1 - side);
    std::optional<float> value = getScalar(bound);
    if (value && !std::isnan(*value) && broadcastsInto(bound, input))
      return ClampOp{input, isa<MaximumOp>(op) ? Range{*value, INFINITY}
                                               : Range{-INFINITY, *value}};
  }
  return std::nullopt;
}

static LogicalResult appendClamp(Operation *op, Range next,
                                 PatternRewriter &rewriter) {
  std::optional<Range> own = getClamp(getFusedActivation(op));
  StringRef both = own ? getName(compose(*own, next)) : "";
  if (both.empty())
    return failure();
  if (both != getFusedActivation(op))
    rewriter.modifyOpInPlace(op, [&] {
      op->setAttr(fusedActivationAttrName, rewriter.getStringAttr(both));
    });
  return success();
}

LogicalResult litefit::appendActivation(Operation *producer,
                                        Operation *consumer,
                                        PatternRewriter &rewriter) {
  std::optional<Range> clamp = getClamp(getFusedActivation(consumer));
  return clamp ? appendClamp(producer, *clamp, rewriter) : failure();
}

/// CONCATENATION and L2_NORMALIZATION have the option but no kernel for it,
/// and to a recurrent op it means something else.
static bool appliesActivationLast(Operation *op) {
  const OpSpec *spec = getSpec(op);
  return spec && canFuseActivation(op) &&
         (spec->weights || spec->flow == DataFlow::Pointwise);
}

static bool commutesWithClamps(Operation *op) {
  return hasFlow(op, DataFlow::Reshaping) || isa<TransposeOp>(op) ||
         (isa<MaxPool2DOp>(op) && getFusedActivation(op) == "NONE");
}

static LogicalResult fuseActivation(Operation *op, PatternRewriter &rewriter) {
  std::optional<ClampOp> activation = matchClamp(op);
  if (!activation)
    return failure();
  // The limit keeps long chains from taking quadratic time.
  constexpr int maxDistance = 4;
  Value value = activation->input;
  for (int distance = 0; distance < maxDistance; ++distance) {
    Operation *producer = value.getDefiningOp();
    if (!producer || !value.hasOneUse() || !isFloat32(value))
      return failure();
    if (appliesActivationLast(producer)) {
      if (failed(appendClamp(producer, activation->clamp, rewriter)))
        return failure();
      replaceAndRename(rewriter, op, activation->input);
      return success();
    }
    if (!commutesWithClamps(producer))
      return failure();
    value = producer->getOperand(0);
  }
  return failure();
}

/// MAXIMUM with 0 is RELU; with MINIMUM before or after, it may be RELU6.
static LogicalResult nameClamp(Operation *op, PatternRewriter &rewriter) {
  std::optional<ClampOp> last = matchClamp(op);
  if (!last)
    return failure();
  std::optional<ClampOp> first = matchClamp(last->input.getDefiningOp());
  if (first && !getName(compose(first->clamp, last->clamp)).empty())
    last = {first->input, compose(first->clamp, last->clamp)};
  else if (getSpec(op)->isActivation)
    return failure();

  StringRef name = getName(last->clamp);
  if (name.empty() || name == "NONE")
    return failure();
  Operation *named = rewriter.create(
      op->getLoc(), rewriter.getStringAttr("tfl." + name.lower()), last->input,
      op->getResultTypes());
  replaceAndRename(rewriter, op, named->getResult(0));
  return success();
}

/// max(x, a * x), for a between 0 and 1.
static LogicalResult nameLeakyRelu(MaximumOp op, PatternRewriter &rewriter) {
  for (unsigned side : {0, 1}) {
    Value input = op->getOperand(1 - side);
    auto product = op->getOperand(side).getDefiningOp<MulOp>();
    if (!product || getFusedActivation(product) != "NONE" ||
        !llvm::is_contained(product->getOperands(), input))
      continue;
    Value factor = product->getOperand(product.getLhs() == input ? 1 : 0);
    std::optional<float> slope = getScalar(factor);
    if (!slope || !(*slope > 0 && *slope < 1) || !broadcastsInto(factor, input))
      continue;
    auto leaky =
        createOp<LeakyReluOp>(rewriter, op.getLoc(), op.getType(), input);
    leaky.setAlphaAttr(rewriter.getF32FloatAttr(*slope));
    replaceAndRename(rewriter, op, leaky);
    return success();
  }
  return failure();
}

void litefit::addActivationRewrites(Rewrites &rewrites) {
  rewrites.add(fuseActivation);
  rewrites.add(nameClamp);
  rewrites.add(nameLeakyRelu);
}

//===- Saturation.cpp - Ranges cut to what their users tell apart ---------===//

#include "Accuracy/Channels.h"
#include "Accuracy/Needs.h"
#include "Accuracy/Passes.h"
#include "Calibrate/Observers.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Quantize/Operands.h"
#include "Quantize/Parameters.h"

#include <cmath>

using namespace litefit;
using tfl::Range;

/// An integer RSQRT can't tell apart the inputs under half a step, so one blank
/// sample's 1/sqrt(epsilon) needs no room in its result.
static bool cutPole(tfl::RsqrtOp op) {
  std::optional<Range> input = getKnownRange(op.getInput());
  unsigned bits = getActivationBits(op);
  if (!bits || !input)
    return false;
  float step = getActivationType(op.getContext(), *input, bits).getScale();
  return clampRanges(op, Range{0, 1 / std::sqrt(step / 2)});
}

bool litefit::propagateSaturation(ModuleOp module) {
  bool changed = false;
  module.walk([&](tfl::RsqrtOp op) { changed |= cutPole(op); });
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    for (const auto &[value, need] : findNeeds(function))
      changed |= clampRanges(value, need);
  return changed;
}

static bool isSentinel(float number) {
  return std::abs(number) >= -maskSentinel;
}

/// Clamps the sentinels among the elements of `constant`.
static bool clampConstantMask(tfl::ConstOp constant, Range need) {
  auto isBeyond = [&](float x) {
    return isSentinel(x) && (x < need.min || x > need.max);
  };
  if (llvm::none_of(tfl::viewFloats(constant), isBeyond))
    return false;
  std::vector<float> values = tfl::viewFloats(constant);
  for (float &value : values)
    if (isBeyond(value))
      value = std::clamp(value, need.min, need.max);
  OpBuilder builder(constant);
  auto clamped = tfl::createFloatConstant(
      builder, constant.getLoc(), constant.getType().getShape(), values);
  constant.setValueAttr(clamped.getValue());
  clamped.erase();
  return true;
}

/// Shrinks the sentinel of `flags * sentinel`, where each flag is 0 or the same
/// other number, so that the product just reaches the end of `need`.
static bool clampComputedMask(tfl::MulOp product, Range need) {
  for (OpOperand &operand : product->getOpOperands()) {
    std::optional<float> sentinel = getUniformConstant(operand.get());
    std::optional<Range> flags =
        tfl::getRange(product->getOperand(1 - operand.getOperandNumber()));
    if (!sentinel || !isSentinel(*sentinel) || !flags)
      continue;
    float flag = flags->min + flags->max;
    if (std::abs(flag) != 1 || flags->min * flags->max != 0)
      return false;
    float clamped = std::clamp(*sentinel * flag, need.min, need.max) / flag;
    if (clamped == *sentinel)
      return false;
    replaceConstant(
        operand,
        std::vector<float>(tfl::viewFloats(operand.get()).size(), clamped));
    return true;
  }
  return false;
}

/// Tells whether `value` holds a mask, and if so brings it within `need`.
static bool clampMask(Value value, Range need, const DenseSet<Value> &masks) {
  Operation *op = value.getDefiningOp();
  if (auto constant = dyn_cast_if_present<tfl::ConstOp>(op))
    return clampConstantMask(constant, need);
  std::optional<Range> range = tfl::getRange(value);
  if (!range)
    return false;
  auto product = dyn_cast_if_present<tfl::MulOp>(op);
  auto isMask = [&](Value operand) { return masks.contains(operand); };
  if (!(product && clampComputedMask(product, need)) &&
      !(op ? llvm::any_of(op->getOperands(), isMask)
           : isSentinel(range->min) && range->min < need.min))
    return false;
  // Calibration does not count infinities, so the range may even have to grow.
  float end = std::isfinite(need.min) ? need.min : need.max;
  tfl::setRange(value, Range{std::clamp(range->min, need.min, need.max),
                             std::clamp(range->max, need.min, need.max)}
                           .join({end, end}));
  tfl::setChannelStatistics(value, {});
  return true;
}

bool litefit::clampMasks(ModuleOp module) {
  DenseSet<Value> masks;
  for (func::FuncOp function : module.getOps<func::FuncOp>()) {
    llvm::MapVector<Value, Need> needs = findNeeds(function);
    auto visit = [&](Value value) {
      const auto *found = needs.find(value);
      if (found == needs.end())
        return;
      // What a mask leads to saturates on one side only.
      Range need = getHull(found->second);
      if (std::isinf(need.max - need.min) && clampMask(value, need, masks))
        masks.insert(value);
    };
    llvm::for_each(function.getArguments(), visit);
    for (Operation &op : function.getOps())
      llvm::for_each(op.getResults(), visit);
  }
  return !masks.empty();
}

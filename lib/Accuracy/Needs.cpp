//===- Needs.cpp - The part of each value's range that matters ------------===//

#include "Accuracy/Needs.h"

#include "Accuracy/Channels.h"
#include "Calibrate/Observers.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ReductionOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Interpreter/Kernels/Activation.h"
#include "Quantize/Operands.h"
#include "Quantize/Parameters.h"

#include <cmath>

using namespace litefit;
using tfl::DataFlow;
using tfl::Range;

static constexpr Range everything = {-INFINITY, INFINITY};
/// All the elements that a softmax's bound raises, together, stay this far in
/// the exponent below the peak of the weakest row.
static constexpr float softmaxMargin = 4;

Range litefit::getHull(const Need &need) {
  Range hull = need.front();
  for (Range bound : need)
    hull = hull.join(bound);
  return hull;
}

std::optional<float> litefit::getUniformConstant(Value value) {
  ArrayRef<float> values = tfl::viewFloats(value);
  if (values.empty() || !llvm::all_equal(values))
    return std::nullopt;
  return values.front();
}

static Need join(Need a, const Need &b) {
  if (a.size() != b.size())
    return {getHull(a).join(getHull(b))};
  for (auto [bound, other] : llvm::zip_equal(a, b))
    bound = bound.join(other);
  return a;
}

/// The records give bounds for 8 bits. Tails fall exponentially, so twice the
/// bits need twice the bounds.
static float getReach(Operation *op) { return getActivationBits(op) / 8.0f; }

/// What matters of the result of `op` before `activation` clamps it.
static Need undoActivation(Need need, StringRef activation) {
  std::optional<Interval> clamp =
      llvm::expectedToOptional(getActivationBounds(activation));
  if (!clamp)
    return {everything};
  for (Range &bound : need)
    bound = {std::clamp(bound.min, clamp->min, clamp->max),
             std::clamp(bound.max, clamp->min, clamp->max)};
  return need;
}

static Range getSoftmaxNeed(tfl::SoftmaxOp softmax) {
  Value logits = softmax.getInput();
  auto peak = tfl::getValueAttr<FloatAttr>(logits, lowestPeakAttrName);
  if (!peak || !(softmax.getBeta() > 0))
    return everything;
  constexpr int64_t usualLength = 1024;
  int64_t length = countChannels(logits) ? countChannels(logits) : usualLength;
  float margin = std::log(float(length)) +
                 softmaxMargin * getReach(softmax) * getReach(softmax);
  return {float(peak.getValueAsDouble()) - margin / softmax.getBeta(),
          INFINITY};
}

/// The ranges of `value`: by channel if it has as many as `channels`.
static Need getSpread(Value value, int64_t channels) {
  std::optional<tfl::ChannelStatistics> seen = getChannels(value);
  if (!seen || countChannels(value) != channels)
    return {getKnownRange(value).value_or(everything)};
  Need spread;
  for (auto [min, max] : llvm::zip_equal(seen->min, seen->max))
    spread.push_back({min, max});
  return spread;
}

static Range negate(Range range) { return {-range.max, -range.min}; }

/// A term matters as long as the other can bring the sum back within `need`.
static Need getTermNeed(OpOperand &term, const Need &need) {
  Operation *op = term.getOwner();
  bool isSecond = term.getOperandNumber() == 1;
  Value other = op->getOperand(!isSecond);
  int64_t channels = countChannels(op->getResult(0));

  // Were both terms clamped, at opposite ends, they could cancel.
  auto getWidth = [](Value value) {
    Range range = getKnownRange(value).value_or(everything);
    return range.max - range.min;
  };
  Range hull = getHull(need);
  if (std::isfinite(hull.min) && std::isfinite(hull.max) &&
      std::pair(getWidth(term.get()), isSecond) <
          std::pair(getWidth(other), !isSecond))
    return {everything};

  bool subtracts = isa<tfl::SubOp>(op);
  Need spread = getSpread(other, channels), result;
  for (size_t i : llvm::seq(std::max(need.size(), spread.size()))) {
    Range sum = need[i % need.size()], rest = spread[i % spread.size()];
    if (subtracts && !isSecond)
      rest = negate(rest);
    Range bound = {sum.min - rest.max, sum.max - rest.min};
    result.push_back(subtracts && isSecond ? negate(bound) : bound);
  }
  return countChannels(term.get()) == channels ? result : Need{getHull(result)};
}

static Range getFactorNeed(OpOperand &factor, Range need) {
  Operation *op = factor.getOwner();
  Value other = op->getOperand(1 - factor.getOperandNumber());
  if (std::optional<float> constant = getUniformConstant(other)) {
    if (!std::isnormal(*constant))
      return everything;
    Range scaled = {need.min / std::abs(*constant),
                    need.max / std::abs(*constant)};
    return *constant > 0 ? scaled : negate(scaled);
  }
  // In x * logistic(x), the gate is shut for a low x.
  auto gate = other.getDefiningOp<tfl::LogisticOp>();
  if (gate && gate.getInput() == factor.get())
    return {-gate.getSpec().saturation * getReach(op), INFINITY};
  return everything;
}

/// Whether each result is one of the inputs, picked in a way that a clamp
/// before the op doesn't change.
static bool commutesWithClamp(Operation *op, const tfl::OpSpec &spec) {
  if (spec.scales.kind != tfl::ScaleRule::Same || !spec.homogeneous ||
      !spec.hasKernel(tfl::IntegerKernel::Int8))
    return false;
  return spec.flow != DataFlow::Spatial ||
         isa<tfl::MaxPool2DOp, tfl::ResizeNearestNeighborOp>(op);
}

static bool isMasked(Value value) {
  return getKnownRange(value).value_or(Range()).min <= maskSentinel;
}

/// What matters of `operand`, given what matters of its op's results.
static Need getOperandNeed(OpOperand &operand, Need need) {
  Operation *op = operand.getOwner();
  const tfl::OpSpec *spec = tfl::getSpec(op);
  if (!spec || !getActivationBits(op))
    return {everything};
  if (float bound = spec->saturation * getReach(op))
    return {bound > 0 ? Range{-bound, bound} : Range{bound, INFINITY}};
  if (spec->isActivation)
    return undoActivation(need, spec->builtinName);
  if (auto softmax = dyn_cast<tfl::SoftmaxOp>(op))
    return {getSoftmaxNeed(softmax)};
  if (isa<tfl::MaxPool2DOp, tfl::ReduceMaxOp>(op) && isMasked(operand.get()))
    return {Range{getKnownRange(op->getResult(0)).value_or(everything).min,
                  INFINITY}};

  need = undoActivation(need, tfl::getFusedActivation(op));
  if (isa<tfl::MulOp>(op))
    return {getFactorNeed(operand, getHull(need))};
  if (getHull(need) == everything)
    return {everything};
  if (isa<tfl::AddOp, tfl::SubOp>(op))
    return getTermNeed(operand, need);
  return {commutesWithClamp(op, *spec) ? getHull(need) : everything};
}

llvm::MapVector<Value, Need> litefit::findNeeds(func::FuncOp function) {
  llvm::MapVector<Value, Need> needs;
  if (function.isExternal())
    return needs;
  for (Operation &op : llvm::reverse(function.front())) {
    Need need;
    for (Value result : op.getResults()) {
      Need own = needs.lookup(result);
      if (own.empty())
        own = {everything};
      need = need.empty() ? own : join(need, own);
    }
    if (need.empty())
      need = {everything};
    for (OpOperand &operand : op.getOpOperands()) {
      if (!tfl::isFloat32(operand.get()))
        continue;
      Need own = getOperandNeed(operand, need), &total = needs[operand.get()];
      total = total.empty() ? own : join(total, own);
    }
  }
  needs.remove_if([](const std::pair<Value, Need> &entry) {
    Range hull = getHull(entry.second);
    return hull == everything || !(hull.min <= hull.max);
  });
  return needs;
}

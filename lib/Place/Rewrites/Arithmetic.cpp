//===- Arithmetic.cpp - Arithmetic in terms of commoner ops ---------------===//

#include "Dialect/Constants.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Dialect/Quantized.h"
#include "Place/Rewrites/Rewrites.h"

#include <cmath>

using namespace litefit;
using namespace litefit::place;

bool place::isUniformlyReal(Operation *op) {
  Value result = op->getResult(0);
  if (!tfl::getUniformType(result))
    return tfl::isFloat32(result) &&
           llvm::all_of(op->getOperands(), tfl::isFloat32);
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return tfl::getUniformType(operand) &&
           tfl::getStorageType(getElementTypeOrSelf(operand)) ==
               tfl::getStorageType(getElementTypeOrSelf(result));
  });
}

Replacement place::squaredDifferenceToMul(Operation *op, Emitter &emit) {
  if (!isa<tfl::SquaredDifferenceOp>(op) || !isUniformlyReal(op))
    return {};
  // A difference beyond this would saturate the result anyway.
  Value result = op->getResult(0);
  auto type = tfl::getUniformType(result);
  double bound = type ? std::sqrt(getRealRange(type).second) : 0;
  Value difference = emit.sub(Emitter::withRange(result, -bound, bound),
                              op->getOperand(0), op->getOperand(1));
  return {emit.mul(result.getType(), difference, difference)};
}

static Value negate(Value value, Emitter &emit, StringRef fused = "NONE") {
  return emit.mul(Emitter::scaledBy(value, -1), value, emit.real(value, -1),
                  fused);
}

Replacement place::subToAdd(Operation *op, Emitter &emit) {
  auto sub = dyn_cast<tfl::SubOp>(op);
  if (!sub || !isUniformlyReal(op))
    return {};
  Value negated;
  if (tfl::ConstOp constant = tfl::getDenseConstant(sub.getRhs())) {
    std::vector<float> values = tfl::getFloats(constant);
    for (float &value : values)
      value = -value;
    negated = emit.reals(constant, values, getShape(constant));
  } else {
    negated = negate(sub.getRhs(), emit);
  }
  return {emit.add(sub.getType(), sub.getLhs(), negated,
                   sub.getFusedActivationFunction())};
}

/// relu(x) - alpha * relu(-x). One of the two terms is always zero, so each can
/// have the result's scale and nothing is rounded twice.
Replacement place::decomposePrelu(Operation *op, Emitter &emit) {
  auto prelu = dyn_cast<tfl::PReluOp>(op);
  if (!prelu || !isUniformlyReal(op))
    return {};
  Value x = prelu.getInput();
  Type aboveType = tfl::withElementType(x, prelu.getType().getElementType());
  Value above = emit.mul(aboveType, x, emit.real(x, 1), "RELU");
  Value below = emit.mul(Emitter::scaledBy(prelu, -1), negate(x, emit, "RELU"),
                         prelu.getAlpha());
  return {emit.sub(prelu.getType(), above, below)};
}

/// max(x, 0) + alpha * min(x, 0), with each half from a LEAKY_RELU, which takes
/// a fraction of the time of a MUL. Kernels refuse a slope of 0, so one side
/// leaks a little. Its type has no room for that, and in float it is under a
/// step.
Replacement place::preluToLeakyRelus(Operation *op, Emitter &emit) {
  auto prelu = dyn_cast<tfl::PReluOp>(op);
  auto type = prelu ? tfl::getUniformType(prelu.getInput()) : nullptr;
  tfl::ConstOp alpha = type ? tfl::getDenseConstant(prelu.getAlpha()) : nullptr;
  if (!alpha || type.getStorageTypeIntegralWidth() != 8 || !isUniformlyReal(op))
    return {};
  constexpr float steepness = 256;
  Value x = prelu.getInput();
  auto leak = [&](float slope, float gain, int64_t zeroPoint) {
    auto half = quant::UniformQuantizedType::get(
        type.getFlags(), type.getStorageType(), type.getExpressedType(),
        gain * type.getScale(), zeroPoint, type.getStorageTypeMin(),
        type.getStorageTypeMax());
    return emit.create<tfl::LeakyReluOp>(
        tfl::withElementType(x, half), x,
        NamedAttribute("alpha", Builder(op).getF32FloatAttr(slope)));
  };
  Value above = leak(1 / steepness, 1, type.getStorageTypeMin()),
        below = leak(steepness, steepness, type.getStorageTypeMax());
  Value slopes = emit.stored(
      alpha.getLoc(),
      cast<RankedTensorType>(Emitter::scaledBy(alpha, 1 / steepness)),
      *tfl::getInts(alpha));
  return {emit.add(prelu.getType(), above,
                   emit.mul(prelu.getType(), below, slopes))};
}

/// x * relu6(x + 3) / 6.
Replacement place::decomposeHardSwish(Operation *op, Emitter &emit) {
  auto swish = dyn_cast<tfl::HardSwishOp>(op);
  if (!swish || !isUniformlyReal(op))
    return {};
  Value x = swish.getInput();
  Value gate =
      emit.add(Emitter::withRange(x, 0, 6), x, emit.real(x, 3), "RELU6");
  Value sixfold = emit.mul(Emitter::scaledBy(swish, 6), x, gate);
  return {emit.mul(swish.getType(), sixfold, emit.real(x, 1.0f / 6))};
}

//===- Arithmetic.cpp - Arithmetic in terms of commoner ops ---------------===//

#include "Dialect/Constants.h"
#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Ops/UnaryOps.h"
#include "Dialect/Quantized.h"
#include "Place/Rewrites/Rewrites.h"

#include <cmath>

using namespace litefit;
using namespace litefit::place;

/// Whether all operands and the result are f32, or all are quantized alike.
static bool isUniformlyReal(Operation *op) {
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

Replacement place::addConvBias(Operation *op, Emitter &emit) {
  const tfl::WeightsLayout &layout = tfl::getSpec(op)->weights;
  Value weights = tfl::getWeights(op);
  if (!weights || layout.bias < 0 || tfl::getBias(op) ||
      getRank(weights) != kImageRank || getShape(weights)[layout.axis] < 0)
    return {};
  SmallVector<Value> operands = op->getOperands();
  operands[layout.bias] = emit.zeroBias(operands[layout.input], weights,
                                        getShape(weights)[layout.axis]);
  if (!operands[layout.bias])
    return {};
  return emit.recreate(op->getResultTypes(), operands)->getResults();
}

/// A 1x1 CONV_2D with the activation and the bias type of `layer`.
template <typename LayerOp>
static Value convolvePointwise(LayerOp layer, Type type, ValueRange operands,
                               Emitter &emit) {
  SmallVector<NamedAttribute> options = {
      emit.option("stride_w", 1),
      emit.option("stride_h", 1),
      emit.activation(layer.getFusedActivationFunction()),
      {"padding", StringAttr::get(layer.getContext(), "VALID")}};
  if (StringAttr biasType = layer.getQuantizedBiasTypeAttr())
    options.emplace_back("quantized_bias_type", biasType);
  return emit.create<tfl::Conv2DOp>(type, operands, options);
}

Replacement place::fullyConnectedToConv(Operation *op, Emitter &emit) {
  auto layer = dyn_cast<tfl::FullyConnectedOp>(op);
  if (!layer || getRank(layer.getFilter()) != 2)
    return {};
  Value input = layer.getInput(), weights = layer.getFilter();
  // The convolution has no hybrid kernel that rounds as this op's does, and its
  // signed kernels take no zero point for the weights.
  auto perTensor = tfl::getUniformType(weights);
  if (tfl::isFloat32(input) != tfl::isFloat32(weights) ||
      (perTensor && perTensor.isSigned() && perTensor.getZeroPoint() != 0) ||
      (tfl::getQuantizedType(weights) && !tfl::getDenseConstant(weights)))
    return {};

  int64_t channels = getShape(weights)[0], depth = getShape(weights)[1];
  int64_t rows = layer.getType().getNumElements() / channels;
  if (rows * channels != layer.getType().getNumElements() ||
      rows * depth != layer.getInput().getType().getNumElements())
    return {};
  Value bias = tfl::getBias(op);
  if (!bias && !(bias = emit.zeroBias(input, weights, channels)))
    return {};

  Value conv =
      convolvePointwise(layer, withShape(layer, {1, 1, rows, channels}),
                        {emit.reshape(input, {1, 1, rows, depth}),
                         emit.reshape(weights, {channels, 1, 1, depth}), bias},
                        emit);
  return {emit.reshape(conv, getShape(layer))};
}

/// Where the kernel is as large as the stride, each pixel makes a block of the
/// result by itself.
Replacement place::transposeConvToConv(Operation *op, Emitter &emit) {
  auto layer = dyn_cast<tfl::TransposeConvOp>(op);
  if (!layer || getRank(layer.getInput()) != kImageRank ||
      getRank(layer) != kImageRank)
    return {};
  Value input = layer.getInput(), weights = layer.getFilter();
  auto type = tfl::getUniformType(input);
  ArrayRef<int64_t> from = getShape(input);
  int64_t side = layer.getStrideH(), channels = getShape(layer).back();
  if (side < 2 || layer.getStrideW() != side ||
      getShape(weights) != ArrayRef{channels, side, side, from[3]} ||
      getShape(layer) !=
          ArrayRef{from[0], from[1] * side, from[2] * side, channels} ||
      tfl::isFloat32(input) != tfl::isFloat32(weights) ||
      (type && type.getStorageTypeIntegralWidth() != 8))
    return {};

  int64_t taps = side * side, depth = taps * channels;
  Shape weightRows, biasRows;
  for (int64_t row : llvm::seq(depth)) {
    biasRows.push_back(row % channels);
    weightRows.push_back(row % channels * taps + row / channels);
  }
  Value bias = tfl::getBias(op);
  weights = emit.takeRows(weights, weightRows, {depth, 1, 1, from[3]});
  if (!weights || (bias && countElements(bias) != channels))
    return {};
  bias = bias ? emit.takeRows(bias, biasRows, depth)
              : emit.zeroBias(input, weights, depth);
  if (!bias)
    return {};
  Value blocks = convolvePointwise(
      layer, withShape(layer, {from[0], from[1], from[2], depth}),
      {input, weights, bias}, emit);
  return {emit.create<tfl::DepthToSpaceOp>(layer.getType(), blocks,
                                           emit.option("block_size", side))};
}

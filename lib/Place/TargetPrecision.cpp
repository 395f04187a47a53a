//===- TargetPrecision.cpp - What a target asks of quantization -----------===//

#include "Place/TargetPrecision.h"

#include "Dialect/Constants.h"
#include "Dialect/Precision.h"
#include "Dialect/Quantized.h"

using namespace litefit;

/// The type of `value` with `bits` for each element, if it is f32.
static Type withBits(Value value, unsigned bits) {
  if (!tfl::isFloat32(value))
    return value.getType();
  Builder builder(value.getContext());
  return tfl::withElementType(
      value, quant::UniformQuantizedType::get(
                 quant::QuantizationFlags::Signed, builder.getIntegerType(bits),
                 builder.getF32Type(), /*scale=*/1, /*zeroPoint=*/0,
                 llvm::minIntN(bits), llvm::maxIntN(bits)));
}

/// Asks about a copy of `op` that has integer types, and arbitrary scales.
static std::optional<std::string> findBrokenLimit(const Target &device,
                                                  Operation *op,
                                                  unsigned activationBits,
                                                  unsigned weightBits) {
  Block block;
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&block);
  SmallVector<Value> operands;
  for (Value operand : op->getOperands()) {
    tfl::ConstOp constant = tfl::getDenseConstant(operand);
    unsigned bits = operand == tfl::getBias(op) ? 32
                    : constant && operand == tfl::getWeights(op)
                        ? weightBits
                        : activationBits;
    Type type = withBits(operand, bits);
    if (type == operand.getType()) {
      operands.push_back(operand);
    } else if (constant) {
      operands.push_back(builder.clone(*constant)->getResult(0));
      operands.back().setType(type);
    } else {
      operands.push_back(block.addArgument(type, op->getLoc()));
    }
  }
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(withBits(result, activationBits));
  return device.findBrokenLimit(copy);
}

std::optional<std::string>
litefit::findPrecisionLimit(Operation *op, tfl::PrecisionAttr precision,
                            const Platform &platform) {
  unsigned activationBits = tfl::getBits(precision.getActivations());
  unsigned weightBits = tfl::getBits(precision.getWeights());
  if (activationBits > 16 || (activationBits == 8 && weightBits == 8))
    return std::nullopt;
  for (const Target &device : platform.getDevices()) {
    if (!device.isIntegerOnly() && !device.isMicrocontroller())
      continue;
    std::optional<std::string> broken =
        findBrokenLimit(device, op, activationBits, weightBits);
    if (!broken)
      break;
    if (!findBrokenLimit(device, op, 8, 8))
      return device.getName().str() + " " + *broken;
  }
  return std::nullopt;
}

//===- FloatForm.cpp - A quantized function computed in float -------------===//

#include "Place/FloatForm.h"

#include "Dialect/Constants.h"
#include "Dialect/Precision.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Place/Annotations.h"
#include "Place/Rewrites/Emitter.h"
#include "Place/Rewrites/Legalize.h"

using namespace litefit;
using namespace litefit::place;

static bool isQuantized(Value value) {
  return tfl::getQuantizedType(value) || !tfl::getScales(value).empty();
}

/// Whether DEQUANTIZE takes `value`, or it is a constant that can be folded.
static bool canDequantize(Value value) {
  if (tfl::getDenseConstant(value))
    return !tfl::getScales(value).empty();
  auto type = tfl::getUniformType(value);
  return type && !value.getDefiningOp<tfl::ConstOp>() &&
         llvm::is_contained({8u, 16u}, type.getStorageTypeIntegralWidth());
}

static bool isState(Value value) {
  return value.getDefiningOp<tfl::VariableOp>();
}

/// A recurrent layer whose state is all in its function, free to change type.
static bool ownsItsState(Operation &op) {
  return llvm::any_of(op.getOperands(), isState) &&
         llvm::none_of(op.getOperands().drop_front(),
                       llvm::IsaPred<BlockArgument>);
}

bool place::hasFloatForm(func::FuncOp function) {
  return llvm::all_of(function.getOps(), [](Operation &op) {
    if (!doesWork(&op))
      return true;
    // A cast reads the stored numbers.
    return tfl::getSpec(&op) && (isMemoryEffectFree(&op) || ownsItsState(op)) &&
           !isa<tfl::CastOp>(op) &&
           llvm::all_of(llvm::concat<Value>(op.getOperands(), op.getResults()),
                        [](Value value) {
                          return !isQuantized(value) || canDequantize(value);
                        });
  });
}

/// The same real numbers as int8, which is what delegates unpack at load.
static Value toSigned(tfl::ConstOp constant, OpBuilder &builder) {
  auto type = tfl::getUniformType(constant);
  if (!type || type.isSigned() || type.getStorageTypeIntegralWidth() != 8)
    return constant;
  type = quant::UniformQuantizedType::get(
      quant::QuantizationFlags::Signed, builder.getI8Type(),
      type.getExpressedType(), type.getScale(), type.getZeroPoint() - 128,
      INT8_MIN, INT8_MAX);
  ArrayRef<char> stored = tfl::getBytes(constant.getValue());
  return tfl::createConstant(builder, constant.getLoc(),
                             RankedTensorType::get(getShape(constant), type),
                             [&](MutableArrayRef<char> bytes) {
                               for (auto [out, in] : llvm::zip(bytes, stored))
                                 out = in ^ 0x80;
                             });
}

static Value dequantize(Value value, OpBuilder &builder) {
  Type real = tfl::withElementType(value, builder.getF32Type());
  if (isState(value))
    return tfl::VariableOp::create(builder, value.getLoc(), real);
  if (tfl::ConstOp constant = tfl::getDenseConstant(value)) {
    // Biases and scalars would save nothing, and delegates want them constant.
    quant::QuantizedType type = tfl::getQuantizedType(value);
    if (!type || type.getStorageTypeIntegralWidth() > 8 ||
        constant.getType().getNumElements() == 1)
      return tfl::createFloatConstant(builder, value.getLoc(), getShape(value),
                                      tfl::getFloats(constant));
    value = toSigned(constant, builder);
  }
  return tfl::DequantizeOp::create(builder, tfl::getDerivedLoc(value, "/f32"),
                                   real, value);
}

/// Some converters drop an activation that the result's range already implies.
/// Without the range, it has to come back.
static void restoreActivation(Operation *op) {
  if (!tfl::canFuseActivation(op) || tfl::getFusedActivation(op) != "NONE" ||
      tfl::getSpec(op)->scales.kind != tfl::ScaleRule::Free)
    return;
  auto type = tfl::getUniformType(op->getResult(0));
  if (!type)
    return;
  auto [low, high] = getRealRange(type);
  auto isNear = [&](double end, double bound) {
    return std::abs(end - bound) <= type.getScale();
  };
  StringRef implied = "NONE";
  if (low == 0)
    implied = isNear(high, 6) ? "RELU6" : "RELU";
  else if (isNear(low, -1) && isNear(high, 1))
    implied = "RELU_N1_TO_1";
  op->setAttr(tfl::fusedActivationAttrName,
              StringAttr::get(op->getContext(), implied));
}

static void dropIntegerOptions(Operation *op) {
  for (StringRef name :
       {"quantized_bias_type", "asymmetric_quantize_inputs", "intermediates"})
    op->removeAttr(name);
  op->removeDiscardableAttr(tfl::precisionAttrName);
  tfl::setFallbackReason(op, "placed in float for the target");
}

void place::convertToFloat(func::FuncOp function) {
  OpBuilder builder(function.getContext());
  DenseMap<Value, Value> reals;
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (!doesWork(&op))
      continue;
    builder.setInsertionPoint(&op);
    for (OpOperand &operand : op.getOpOperands()) {
      if (!isQuantized(operand.get()))
        continue;
      Value &real = reals[operand.get()];
      if (!real)
        real = dequantize(operand.get(), builder);
      operand.set(real);
    }
    // A requantize is now just a conversion.
    if (isa<tfl::QuantizeOp>(op)) {
      reals[op.getResult(0)] = op.getOperand(0);
      continue;
    }

    restoreActivation(&op);
    dropIntegerOptions(&op);
    builder.setInsertionPointAfter(&op);
    for (Value result : llvm::filter_to_vector(op.getResults(), isQuantized)) {
      auto quantize = tfl::QuantizeOp::create(
          builder, tfl::getDerivedLoc(result, "/quantized"), result.getType(),
          result);
      result.replaceAllUsesExcept(quantize, quantize);
      result.setType(tfl::withElementType(result, builder.getF32Type()));
      reals[quantize] = result;
    }
  }
  eraseDeadOps(function.front());
}

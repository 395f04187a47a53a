//===- Conversions.cpp - QUANTIZE and DEQUANTIZE between types ------------===//

#include "Quantize/Conversions.h"

#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Quantize/Parameters.h"

using namespace litefit;
using namespace litefit::tfl;

bool litefit::canRequantize(quant::QuantizedType from,
                            quant::QuantizedType to) {
  unsigned fromBits = from.getStorageTypeIntegralWidth();
  unsigned toBits = to.getStorageTypeIntegralWidth();
  if (fromBits == 8)
    return toBits == 8;
  return (fromBits == 16 || fromBits == 32) && toBits >= 8 && to.isSigned();
}

/// The integer kernel shifts left before it saturates, and would wrap around.
static bool overflowsRequantize(quant::UniformQuantizedType from,
                                quant::UniformQuantizedType to) {
  return from.getScale() / to.getScale() >= 0x1p14;
}

Value Converter::convert(Value value, Type element) {
  if (getElementTypeOrSelf(value) == element)
    return value;
  if (auto dequantize = value.getDefiningOp<DequantizeOp>();
      dequantize && getUniformType(dequantize.getInput()))
    return convert(dequantize.getInput(), element);
  if (Value known = converted.lookup({value, element}))
    return known;
  Value result = create(value, element);
  converted[{value, element}] = result;
  return result;
}

Value Converter::create(Value value, Type element) {
  auto from = getUniformType(value);
  auto to = dyn_cast<quant::UniformQuantizedType>(element);
  Value source = value;
  if (from && to && (!canRequantize(from, to) || overflowsRequantize(from, to)))
    source = convert(value, from.getExpressedType());

  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(source);
  TensorType type = withElementType(value, element);
  if (!to)
    return DequantizeOp::create(builder, getDerivedLoc(value, "_dequantized"),
                                type, source);
  if (ConstOp constant = getDenseConstant(value);
      constant && isFloat32(value) && to.isSigned())
    return quantizeConstant(builder, constant, to);
  return QuantizeOp::create(builder, getDerivedLoc(value, "_quantized"), type,
                            source);
}

void litefit::warnOfFloatDetours(ModuleOp module) {
  module.walk([](QuantizeOp op) {
    auto widen = op.getInput().getDefiningOp<DequantizeOp>();
    if (!widen || !getUniformType(widen.getInput()) || !getUniformType(op) ||
        canRequantize(getUniformType(widen.getInput()), getUniformType(op)))
      return WalkResult::advance();
    emitWarning(widen.getInput().getLoc(),
                "this and any other value that goes from int8 to int16 passes "
                "through float, since LiteRT has no such QUANTIZE; use int8 "
                "throughout if the device has no float");
    return WalkResult::interrupt();
  });
}

void litefit::finishRetyping(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    Block &body = function.front();
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
      if (isa<QuantizeOp, DequantizeOp, ConstOp, NoValueOp>(op) &&
          op.use_empty())
        op.erase();
    function.setType(
        FunctionType::get(module.getContext(), body.getArgumentTypes(),
                          body.getTerminator()->getOperandTypes()));
  }
}

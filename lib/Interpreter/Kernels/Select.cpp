//===- Select.cpp - Ops that choose or convert each element ---------------===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Quantized.h"
#include "Interpreter/Kernels/Broadcast.h"
#include "Interpreter/Kernels/Operands.h"

#include <cmath>
#include <cstring>

using llvm::Error;
using llvm::Expected;

namespace litefit {

template <size_t Bytes>
static void select(const Broadcast &walk, KernelCall &call) {
  const int32_t *condition = call.operand(0).data<int32_t>();
  const char *sources[] = {nullptr, call.operand(1).data(),
                           call.operand(2).data()};
  walk.forEachBlock([&](int64_t first, ArrayRef<int64_t> firsts) {
    char *to = call.result(0).data() + first * Bytes;
    for (int64_t row = 0; row < walk.getRows(); ++row)
      for (int64_t column = 0; column < walk.getColumns(); ++column) {
        auto getIndex = [&](unsigned operand) {
          return firsts[operand] + row * walk.getRowStride(operand) +
                 column * walk.getColumnStride(operand);
        };
        unsigned chosen = condition[getIndex(0)] ? 1 : 2;
        std::memcpy(to, sources[chosen] + getIndex(chosen) * Bytes, Bytes);
        to += Bytes;
      }
  });
}

static Expected<Kernel> prepareSelect(Operation *op, KernelSetup &setup) {
  const Tensor &onTrue = setup.operand(1), &onFalse = setup.operand(2);
  if (setup.operand(0).getKind() != ElementKind::I32)
    return makeError("expected booleans for the condition");
  if (Error error = requireSameKind(onTrue, onFalse))
    return error;
  Shape condition(setup.operand(0).getShape());
  if (isa<tfl::SelectOp>(op) && condition.size() == 1)
    condition.resize(onTrue.getRank(), 1);
  if (countElements(condition) != setup.operand(0).size())
    return makeError("the condition has more elements than the choices");
  Expected<Broadcast> walk =
      Broadcast::create({condition, onTrue.getShape(), onFalse.getShape()});
  if (!walk)
    return walk.takeError();
  // Given three single elements, the runtime keeps the shape in the file.
  ArrayRef<int64_t> shape = walk->getResultShape();
  auto declared = cast<ShapedType>(op->getResult(0).getType());
  if (countElements(shape) == 1 && declared.hasStaticShape() &&
      declared.getNumElements() == 1)
    shape = declared.getShape();
  if (Error error = declareResult(setup, onTrue, shape))
    return error;
  auto *run = getElementBytes(onTrue.getKind()) == 4 ? select<4> : select<8>;
  return [run, walk = *walk](KernelCall &call) { run(walk, call); };
}

/// As static_cast, but a float beyond an integer's range saturates.
template <typename To, typename From>
static To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (!(value > static_cast<From>(Limits::min())))
      return Limits::min();
    if (value >= static_cast<From>(Limits::max()))
      return Limits::max();
  }
  return static_cast<To>(value);
}

/// The runtime casts stored numbers and ignores any scale, whereas quantized
/// tensors are held here as real values.
static Expected<Kernel> prepareCast(tfl::CastOp op, KernelSetup &setup) {
  if (Error error = requireNumbers(setup.operand(0)))
    return error;
  if (setup.getResultKind(0) == ElementKind::Complex64)
    return unsupported("its result is complex");
  quant::UniformQuantizedType from = tfl::getUniformType(op.getInput());
  quant::UniformQuantizedType to = tfl::getUniformType(op.getOutput());
  if (tfl::getQuantizedType(op.getInput()) != from ||
      tfl::getQuantizedType(op.getOutput()) != to)
    return unsupported("it is quantized per channel");
  bool toBool = getElementTypeOrSelf(op.getOutput()).isInteger(1);
  setup.setResultShape(0, setup.operand(0).getShape());

  return [=](KernelCall &call) {
    const Tensor &result = call.result(0);
    visitNumbers(call.operand(0), [&](auto *values) {
      visitNumbers(result, [&]<typename To>(To *out) {
        for (int64_t index = 0; index < result.size(); ++index) {
          auto stored = values[index];
          if (from)
            stored = std::round(stored / from.getScale()) + from.getZeroPoint();
          if (to)
            out[index] =
                (std::trunc(stored) - to.getZeroPoint()) * to.getScale();
          else
            out[index] = toBool ? stored != 0 : convert<To>(stored);
        }
      });
    });
  };
}

void registerSelectKernels(KernelRegistry &registry) {
  registry.add(tfl::SelectOp::getOperationName(), prepareSelect);
  registry.add(tfl::SelectV2Op::getOperationName(), prepareSelect);
  registry.add(prepareCast);
}

} // namespace litefit

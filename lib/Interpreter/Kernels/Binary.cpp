//===- Binary.cpp - Elementwise ops of several operands -------------------===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/BitOps.h"
#include "Interpreter/Kernel.h"
#include "Interpreter/Kernels/Activation.h"
#include "Interpreter/Kernels/Broadcast.h"
#include "Interpreter/Kernels/FixedPoint.h"
#include "Interpreter/Kernels/Operands.h"

#include <cmath>

using namespace litefit;
using llvm::Expected;

namespace {

/// How an op computes on each kind that it takes.
struct Arithmetic {
  std::optional<BinaryFunction> onVectors;
  /// For functions too rare to need vector code.
  float (*onFloats)(float, float) = nullptr;
  /// None where the result is undefined.
  std::optional<int64_t> (*onIntegers)(int64_t, int64_t) = nullptr;
};

} // namespace

using MaybeInteger = std::optional<int64_t>;

static Expected<Broadcast> broadcastOperands(KernelSetup &setup) {
  const Tensor &lhs = setup.operand(0), &rhs = setup.operand(1);
  if (lhs.getKind() != rhs.getKind() || !(lhs.isFloat() || lhs.isInteger()))
    return unsupported("its operands are complex or of unrelated types");
  Expected<Broadcast> walk =
      Broadcast::create({lhs.getShape(), rhs.getShape()});
  if (walk)
    setup.setResultShape(0, walk->getResultShape());
  return walk;
}

static Kernel makeVectorKernel(const Broadcast &walk, BinaryFunction function,
                               Interval bounds) {
  return [=](KernelCall &call) {
    walk.forEachBlock([&](int64_t result, ArrayRef<int64_t> offsets) {
      auto locate = [&](unsigned operand) {
        return StridedFloats{
            call.operand(operand).data<float>() + offsets[operand],
            walk.getRowStride(operand), walk.getColumnStride(operand) == 0};
      };
      combineFloats(function, locate(0), locate(1), walk.getRows(),
                    walk.getColumns(), bounds,
                    call.result(0).data<float>() + result);
    });
  };
}

static Kernel makeFloatKernel(const Broadcast &walk,
                              float (*function)(float, float)) {
  return [=](KernelCall &call) {
    const float *lhs = call.operand(0).data<float>();
    const float *rhs = call.operand(1).data<float>();
    float *out = call.result(0).data<float>();
    walk.forEachElement([&](int64_t result, ArrayRef<int64_t> at) {
      out[result] = function(lhs[at[0]], rhs[at[1]]);
    });
  };
}

static Kernel makeIntegerKernel(const Broadcast &walk,
                                MaybeInteger (*function)(int64_t, int64_t),
                                Interval bounds) {
  int64_t min = std::isinf(bounds.min) ? INT64_MIN : int64_t(bounds.min);
  int64_t max = std::isinf(bounds.max) ? INT64_MAX : int64_t(bounds.max);
  return [=](KernelCall &call) -> llvm::Error {
    const Tensor &lhs = call.operand(0), &rhs = call.operand(1);
    const Tensor &out = call.result(0);
    bool isDefined = true;
    walk.forEachElement([&](int64_t result, ArrayRef<int64_t> at) {
      MaybeInteger exact = function(lhs.getInt(at[0]), rhs.getInt(at[1]));
      isDefined &= exact.has_value();
      setInt(out, result, std::clamp(exact.value_or(0), min, max));
    });
    if (!isDefined)
      return makeError("an integer is divided by zero, or raised to a negative "
                       "power");
    return llvm::Error::success();
  };
}

static KernelRegistry::Prepare arithmetic(Arithmetic how) {
  return [=](Operation *op, KernelSetup &setup) -> Expected<Kernel> {
    Expected<Broadcast> walk = broadcastOperands(setup);
    if (!walk)
      return walk.takeError();
    Expected<Interval> bounds =
        getActivationBounds(tfl::getFusedActivation(op));
    if (!bounds)
      return bounds.takeError();
    const Tensor &lhs = setup.operand(0);
    if (setup.getResultKind(0) == lhs.getKind()) {
      if (lhs.isFloat() && how.onVectors)
        return makeVectorKernel(*walk, *how.onVectors, *bounds);
      if (lhs.isFloat() && how.onFloats)
        return makeFloatKernel(*walk, how.onFloats);
      if (lhs.isInteger() && how.onIntegers)
        return makeIntegerKernel(*walk, how.onIntegers, *bounds);
    }
    return unsupported("it has no kernel for these types");
  };
}

static KernelRegistry::Prepare
comparison(bool (*holds)(std::partial_ordering)) {
  return [=](Operation *op, KernelSetup &setup) -> Expected<Kernel> {
    Expected<Broadcast> walk = broadcastOperands(setup);
    if (!walk)
      return walk.takeError();
    if (setup.getResultKind(0) != ElementKind::I32)
      return makeError("its result must be boolean");
    Compared left(op->getOperand(0)), right(op->getOperand(1));
    return [=, walk = *walk](KernelCall &call) {
      const Tensor &lhs = call.operand(0), &rhs = call.operand(1);
      int32_t *out = call.result(0).data<int32_t>();
      walk.forEachElement([&](int64_t result, ArrayRef<int64_t> at) {
        out[result] = lhs.isFloat()
                          ? holds(left(lhs.floats()[at[0]]) <=>
                                  right(rhs.floats()[at[1]]))
                          : holds(lhs.getInt(at[0]) <=> rhs.getInt(at[1]));
      });
    };
  };
}

template <typename T>
static void addOperands(KernelCall &call) {
  MutableArrayRef<T> sums = call.result(0).values<T>();
  llvm::fill(sums, T());
  for (unsigned index = 0; call.operand(index); ++index)
    std::transform(sums.begin(), sums.end(), call.operand(index).data<T>(),
                   sums.begin(), std::plus());
}

static Expected<Kernel> prepareAddN(tfl::AddNOp, KernelSetup &setup) {
  ElementKind kind = setup.getResultKind(0);
  for (unsigned index = 0; index < setup.getNumOperands(); ++index) {
    if (setup.operand(index).getKind() != kind ||
        setup.operand(index).getShape() != setup.operand(0).getShape())
      return makeError("its operands must have one type and shape");
    setup.setResultShape(0, setup.operand(index).getShape());
  }
  if (kind == ElementKind::F32)
    return Kernel(addOperands<float>);
  if (kind == ElementKind::I32)
    return Kernel(addOperands<uint32_t>);
  return unsupported("it has no kernel for this type");
}

// Integers wrap, which only unsigned arithmetic may.
static MaybeInteger add(int64_t a, int64_t b) { return uint64_t(a) + b; }
static MaybeInteger subtract(int64_t a, int64_t b) { return uint64_t(a) - b; }
static MaybeInteger multiply(int64_t a, int64_t b) { return uint64_t(a) * b; }

static MaybeInteger divide(int64_t a, int64_t b) {
  if (b == 0)
    return std::nullopt;
  return b == -1 ? subtract(0, a) : a / b;
}

static MaybeInteger floorDivide(int64_t a, int64_t b) {
  if (b == 0 || b == -1)
    return divide(a, b);
  return llvm::divideFloorSigned(a, b);
}

static MaybeInteger floorModulo(int64_t a, int64_t b) {
  MaybeInteger quotient = floorDivide(a, b);
  return quotient ? subtract(a, *multiply(*quotient, b)) : quotient;
}

static float floorModulo(float a, float b) {
  float remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b
                                                      : remainder;
}

static MaybeInteger power(int64_t base, int64_t exponent) {
  if (exponent < 0)
    return std::nullopt;
  uint64_t result = 1;
  for (uint64_t square = base; exponent; exponent >>= 1, square *= square)
    if (exponent & 1)
      result *= square;
  return result;
}

static MaybeInteger squaredDifference(int64_t a, int64_t b) {
  return power(*subtract(a, b), 2);
}

static MaybeInteger bitwiseXor(int64_t a, int64_t b) { return a ^ b; }

template <int Bits>
static MaybeInteger shiftRight(int64_t a, int64_t b) {
  return a >> std::clamp<int64_t>(b, 0, Bits - 1);
}

static Expected<Kernel> prepareRightShift(tfl::RightShiftOp op,
                                          KernelSetup &setup) {
  Type type = getElementTypeOrSelf(op.getLhs());
  auto *shift = type.isInteger(8)    ? shiftRight<8>
                : type.isInteger(16) ? shiftRight<16>
                                     : shiftRight<32>;
  return arithmetic({.onIntegers = shift})(op, setup);
}

// Also the logical operators, on 0 and 1.
static MaybeInteger maximum(int64_t a, int64_t b) { return std::max(a, b); }
static MaybeInteger minimum(int64_t a, int64_t b) { return std::min(a, b); }

void litefit::registerBinaryKernels(KernelRegistry &registry) {
  using namespace tfl;
  using enum BinaryFunction;
  const KernelTraits inPlace = {.worksInPlace = true};
  registry.add<AddOp>(arithmetic({.onVectors = Add, .onIntegers = add}),
                      inPlace);
  registry.add<SubOp>(arithmetic({.onVectors = Sub, .onIntegers = subtract}),
                      inPlace);
  registry.add<MulOp>(arithmetic({.onVectors = Mul, .onIntegers = ::multiply}),
                      inPlace);
  registry.add<DivOp>(arithmetic({.onVectors = Div, .onIntegers = divide}),
                      inPlace);
  registry.add<MaximumOp>(
      arithmetic({.onVectors = Maximum, .onIntegers = maximum}), inPlace);
  registry.add<MinimumOp>(
      arithmetic({.onVectors = Minimum, .onIntegers = minimum}), inPlace);
  registry.add<SquaredDifferenceOp>(
      arithmetic(
          {.onVectors = SquaredDifference, .onIntegers = squaredDifference}),
      inPlace);
  registry.add<PReluOp>(arithmetic({.onVectors = Prelu}), inPlace);

  registry.add<Atan2Op>(arithmetic({.onFloats = atan2f}));
  registry.add<PowOp>(arithmetic({.onFloats = powf, .onIntegers = power}));
  registry.add<FloorDivOp>(
      arithmetic({.onFloats = [](float a, float b) -> float {
                    return floor(double(a) / b);
                  },
                  .onIntegers = floorDivide}));
  registry.add<FloorModOp>(
      arithmetic({.onFloats = floorModulo, .onIntegers = floorModulo}));
  registry.add<BitwiseXorOp>(arithmetic({.onIntegers = bitwiseXor}));
  registry.add(prepareRightShift);
  registry.add<LogicalAndOp>(arithmetic({.onIntegers = minimum}));
  registry.add<LogicalOrOp>(arithmetic({.onIntegers = maximum}));

  registry.add<EqualOp>(comparison([](auto order) { return order == 0; }));
  registry.add<NotEqualOp>(comparison([](auto order) { return order != 0; }));
  registry.add<LessOp>(comparison([](auto order) { return order < 0; }));
  registry.add<LessEqualOp>(comparison([](auto order) { return order <= 0; }));
  registry.add<GreaterOp>(comparison([](auto order) { return order > 0; }));
  registry.add<GreaterEqualOp>(
      comparison([](auto order) { return order >= 0; }));

  registry.add(prepareAddN);
}

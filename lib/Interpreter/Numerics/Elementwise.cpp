//===- Elementwise.cpp - Vector loops of float arithmetic -----------------===//

#include "Interpreter/Numerics/Elementwise.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Interpreter/Numerics/Elementwise.cpp"
#include <hwy/foreach_target.h>

#include "Interpreter/Numerics/Vector-inl.h"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace litefit::HWY_NAMESPACE {

/// Clamping may lose a NaN, which calibration has to see.
static HWY_INLINE Floats keepNaN(Floats input, Floats result) {
  return hn::IfThenElse(hn::IsNaN(input), input, result);
}

/// Highway's own is undefined far past the overflow.
static HWY_INLINE Floats exponential(Floats x) {
  return keepNaN(x, hn::Exp(floatTag, hn::Min(x, splat(89))));
}

/// Half the work of Highway's Exp, since the exponent can't leave its range.
static HWY_INLINE Floats logistic(Floats x) {
  // e^-x = 2^n e^r, where n is whole and r is at most ln(2) / 2 in size.
  // Adding `shift` rounds n and leaves it, biased, in the lowest bits.
  const Floats shift = splat(0x1.8p23f + 127);
  x = clamp(x, splat(-80), splat(80));
  Floats shifted = hn::NegMulAdd(x, splat(std::numbers::log2e_v<float>), shift);
  Floats r = hn::NegMulSub(hn::Sub(shifted, shift),
                           splat(std::numbers::ln2_v<float>), x);
  Floats series = splat(1.0f / 720);
  for (float term : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f})
    series = hn::MulAdd(series, r, splat(term));
  Floats power =
      hn::BitCast(floatTag, hn::ShiftLeft<23>(hn::BitCast(
                                hn::RebindToUnsigned<FloatTag>(), shifted)));
  return hn::Div(splat(1), hn::MulAdd(series, power, splat(1)));
}

/// The normal distribution is Abramowitz and Stegun's 26.2.17, off by 1e-7.
static HWY_INLINE Floats gelu(Floats x) {
  Floats t =
      hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.2316419f), splat(1)));
  Floats series = splat(1.330274429f);
  for (float term : {-1.821255978f, 1.781477937f, -0.356563782f, 0.31938153f})
    series = hn::MulAdd(series, t, splat(term));
  const float peak =
      std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  Floats density =
      hn::Mul(splat(peak), exponential(hn::Mul(hn::Mul(x, splat(-0.5f)), x)));
  Floats tail = hn::Mul(hn::Mul(series, t), density);
  return hn::Mul(
      x, hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)));
}

static void clampAll(llvm::ArrayRef<float> values, Interval bounds,
                     float *out) {
  transform(values.data(), values.size(), out, [=](Floats x) {
    return clamp(x, splat(bounds.min), splat(bounds.max));
  });
}

static void mapAll(UnaryFunction function, llvm::ArrayRef<float> values,
                   float *out) {
  auto map = [&](const auto &body) {
    transform(values.data(), values.size(), out, body);
  };
  switch (function) {
  case UnaryFunction::Exp:
    return map([](Floats x) { return exponential(x); });
  case UnaryFunction::Gelu:
    return map([](Floats x) { return gelu(x); });
  case UnaryFunction::HardSwish:
    return map([](Floats x) {
      Floats ramp = hn::MulAdd(x, splat(1.0f / 6), splat(0.5f));
      return hn::Mul(x, clamp(ramp, splat(0), splat(1)));
    });
  case UnaryFunction::Logistic:
    return map([](Floats x) { return keepNaN(x, logistic(x)); });
  case UnaryFunction::Rsqrt:
    return map([](Floats x) { return hn::Div(splat(1), hn::Sqrt(x)); });
  case UnaryFunction::Sqrt:
    return map([](Floats x) { return hn::Sqrt(x); });
  case UnaryFunction::Square:
    return map([](Floats x) { return hn::Mul(x, x); });
  case UnaryFunction::Tanh:
    return map([](Floats x) { return keepNaN(x, hn::Tanh(floatTag, x)); });
  }
}

static void combineAll(BinaryFunction function, StridedFloats lhs,
                       StridedFloats rhs, int64_t rows, int64_t columns,
                       Interval bounds, float *out) {
  auto combine = [=](const auto &body) {
    // With `repeats` decided outside the loops, short rows cost no more.
    auto walk = [=](auto loadLeft, auto loadRight) {
      const Floats min = splat(bounds.min), max = splat(bounds.max);
      const float *left = lhs.data, *right = rhs.data;
      for (float *to = out, *end = out + rows * columns; to != end;
           to += columns) {
        forEachVector(columns, [=](auto lanes, size_t index) {
          Floats result = body(loadLeft(lanes, left, index),
                               loadRight(lanes, right, index));
          lanes.store(clamp(result, min, max), to + index);
        });
        left += lhs.rowStride;
        right += rhs.rowStride;
      }
    };
    auto each = [](auto lanes, const float *row, size_t index) {
      return lanes.load(row + index);
    };
    auto first = [](auto, const float *row, size_t) { return splat(*row); };
    if (lhs.repeats)
      return rhs.repeats ? walk(first, first) : walk(first, each);
    return rhs.repeats ? walk(each, first) : walk(each, each);
  };
  switch (function) {
  case BinaryFunction::Add:
    return combine([](Floats a, Floats b) { return hn::Add(a, b); });
  case BinaryFunction::Div:
    return combine([](Floats a, Floats b) { return hn::Div(a, b); });
  case BinaryFunction::Maximum:
    return combine([](Floats a, Floats b) { return hn::Max(a, b); });
  case BinaryFunction::Minimum:
    return combine([](Floats a, Floats b) { return hn::Min(a, b); });
  case BinaryFunction::Mul:
    return combine([](Floats a, Floats b) { return hn::Mul(a, b); });
  case BinaryFunction::Prelu:
    return combine([](Floats a, Floats b) {
      return hn::IfThenElse(hn::Lt(a, splat(0)), hn::Mul(a, b), a);
    });
  case BinaryFunction::SquaredDifference:
    return combine([](Floats a, Floats b) {
      return hn::Mul(hn::Sub(a, b), hn::Sub(a, b));
    });
  case BinaryFunction::Sub:
    return combine([](Floats a, Floats b) { return hn::Sub(a, b); });
  }
}

static void softmaxRow(const float *values, size_t count, float beta,
                       bool logarithm, float *out) {
  Floats highest = splat(values[0]);
  forEachVector(count, [&](auto lanes, size_t index) {
    highest =
        lanes.select(hn::Max(highest, lanes.load(values + index)), highest);
  });
  highest = hn::MaxOfLanes(floatTag, highest);

  Floats sums = splat(0);
  forEachVector(count, [&](auto lanes, size_t index) {
    Floats logit =
        hn::Mul(hn::Sub(lanes.load(values + index), highest), splat(beta));
    Floats weight = lanes.select(exponential(logit), splat(0));
    sums = hn::Add(sums, weight);
    lanes.store(logarithm ? logit : weight, out + index);
  });

  float sum = sumLanes(sums);
  Floats factor = splat(logarithm ? 1 : 1 / sum);
  Floats offset = splat(logarithm ? -std::log(sum) : 0);
  transform(out, count, out,
            [=](Floats x) { return hn::MulAdd(x, factor, offset); });
}

} // namespace litefit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litefit {

HWY_EXPORT(clampAll);
HWY_EXPORT(mapAll);
HWY_EXPORT(combineAll);
HWY_EXPORT(softmaxRow);

void clampFloats(llvm::ArrayRef<float> values, Interval bounds, float *out) {
  if (bounds != Interval() || out != values.data())
    HWY_DYNAMIC_DISPATCH(clampAll)(values, bounds, out);
}

void mapFloats(UnaryFunction function, llvm::ArrayRef<float> values,
               float *out) {
  HWY_DYNAMIC_DISPATCH(mapAll)(function, values, out);
}

void combineFloats(BinaryFunction function, StridedFloats lhs,
                   StridedFloats rhs, int64_t rows, int64_t columns,
                   Interval bounds, float *out) {
  auto combine = HWY_DYNAMIC_DISPATCH(combineAll);
  combine(function, lhs, rhs, rows, columns, bounds, out);
}

void softmaxRows(llvm::ArrayRef<float> values, int64_t columns, float beta,
                 bool logarithm, float *out) {
  auto softmax = HWY_DYNAMIC_DISPATCH(softmaxRow);
  for (size_t start = 0; start < values.size(); start += columns)
    softmax(values.data() + start, columns, beta, logarithm, out + start);
}

} // namespace litefit
#endif // HWY_ONCE

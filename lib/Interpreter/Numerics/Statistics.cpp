//===- Statistics.cpp - Vector loops that measure and quantize floats -----===//

#include "Interpreter/Numerics/Statistics.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Interpreter/Numerics/Statistics.cpp"
#include <hwy/foreach_target.h>

#include "Interpreter/Numerics/Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace litefit::HWY_NAMESPACE {

constexpr float infinity = std::numeric_limits<float>::infinity();

static Extremes scanExtremes(const float *values, size_t count) {
  Floats low = splat(infinity), high = splat(-infinity), poison = splat(0);
  forEachVector(count, [&](auto lanes, size_t index) {
    Floats next = lanes.load(values + index);
    low = hn::Min(low, lanes.select(next, low));
    high = hn::Max(high, lanes.select(next, high));
    // Zero, except for a NaN or an infinity.
    poison = hn::Or(poison, hn::Sub(next, next));
  });
  return {hn::GetLane(hn::MinOfLanes(floatTag, low)),
          hn::GetLane(hn::MaxOfLanes(floatTag, high)), sumLanes(poison) == 0};
}

template <size_t Rows>
static void accumulateRows(const float *values, size_t columns, float *min,
                           float *max, float *sum) {
  forEachVector(columns, [=](auto lanes, size_t column) {
    Floats low = lanes.load(values + column), high = low, total = low;
    for (size_t row = 1; row < Rows; ++row) {
      Floats next = lanes.load(values + row * columns + column);
      low = hn::Min(low, next);
      high = hn::Max(high, next);
      total = hn::Add(total, next);
    }
    lanes.store(hn::Min(low, lanes.load(min + column)), min + column);
    lanes.store(hn::Max(high, lanes.load(max + column)), max + column);
    lanes.store(hn::Add(total, lanes.load(sum + column)), sum + column);
  });
}

/// Folds rows of `columns` values, the last of which may be short, into the
/// running statistics of each column.
static void accumulateColumns(const float *values, size_t count, size_t columns,
                              float *min, float *max, float *sum) {
  constexpr size_t rowsAtOnce = 8;
  size_t done = 0;
  for (; done + rowsAtOnce * columns <= count; done += rowsAtOnce * columns)
    accumulateRows<rowsAtOnce>(values + done, columns, min, max, sum);
  for (; done < count; done += columns)
    accumulateRows<1>(values + done, std::min(columns, count - done), min, max,
                      sum);
}

/// Rounds as XNNPACK does: by the reciprocal of the scale, ties to even.
static HWY_INLINE Floats snap(Floats values, float scale, float reciprocal,
                              float min, float max) {
  Floats steps = hn::Mul(values, splat(reciprocal));
  return hn::Mul(hn::Round(clamp(steps, splat(min), splat(max))), splat(scale));
}

static HWY_INLINE auto makeSnapper(const QuantizationGrid &grid) {
  float scale = grid.scale;
  float reciprocal = std::min(1 / scale, std::numeric_limits<float>::max());
  float min = grid.min - grid.zeroPoint, max = grid.max - grid.zeroPoint;
  return
      [=](Floats values) { return snap(values, scale, reciprocal, min, max); };
}

/// Sums the squares of `term(lanes, index)`, in floats only over short runs.
template <typename Term>
static HWY_INLINE double sumSquares(size_t count, const Term &term) {
  constexpr size_t runLength = 1024;
  double total = 0;
  for (size_t start = 0; start < count; start += runLength) {
    size_t length = std::min(runLength, count - start);
    Floats sum = splat(0);
    forEachVector(length, [&](auto lanes, size_t index) {
      Floats value = term(lanes, start + index);
      sum = hn::MulAdd(value, value, sum);
    });
    float partial = sumLanes(sum);
    if (HWY_LIKELY(!std::isinf(partial))) {
      total += partial;
      continue;
    }
    // The squares overflow a float.
    for (size_t index = start; index < start + length; ++index)
      total += std::pow(double(hn::GetLane(term(FirstLanes{1}, index))), 2);
  }
  return total;
}

static void snapAll(llvm::ArrayRef<float> values, const QuantizationGrid &grid,
                    float *out) {
  transform(values.data(), values.size(), out, makeSnapper(grid));
}

static double sumSnapError(llvm::ArrayRef<float> values,
                           const QuantizationGrid &grid) {
  auto snapper = makeSnapper(grid);
  return sumSquares(values.size(), [&](auto lanes, size_t index) {
    Floats value = lanes.load(values.data() + index);
    return lanes.select(hn::Sub(snapper(value), value), splat(0));
  });
}

static SquaredSums sumDifferences(const float *reference, const float *actual,
                                  size_t count) {
  return {sumSquares(count,
                     [=](auto lanes, size_t index) {
                       return lanes.load(reference + index);
                     }),
          sumSquares(count, [=](auto lanes, size_t index) {
            return hn::Sub(lanes.load(actual + index),
                           lanes.load(reference + index));
          })};
}

} // namespace litefit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace litefit {

HWY_EXPORT(scanExtremes);
HWY_EXPORT(accumulateColumns);
HWY_EXPORT(snapAll);
HWY_EXPORT(sumSnapError);
HWY_EXPORT(sumDifferences);

constexpr float infinity = std::numeric_limits<float>::infinity();

Extremes findExtremes(llvm::ArrayRef<float> values) {
  return HWY_DYNAMIC_DISPATCH(scanExtremes)(values.data(), values.size());
}

/// Few channels would leave lanes idle, so several rows are taken as one, with
/// a length that whole vectors divide.
static size_t chooseColumns(size_t channels) {
  constexpr size_t widestVector = 16, enough = 4 * widestVector;
  if (channels >= enough)
    return channels;
  return llvm::alignTo(enough, std::lcm(channels, widestVector));
}

bool measureChannels(llvm::ArrayRef<float> values,
                     llvm::MutableArrayRef<float> min,
                     llvm::MutableArrayRef<float> max,
                     llvm::MutableArrayRef<float> sum) {
  size_t channels = min.size();
  llvm::fill(min, infinity);
  llvm::fill(max, -infinity);
  llvm::fill(sum, 0.0f);
  if (values.empty())
    return true;

  auto accumulate = HWY_DYNAMIC_DISPATCH(accumulateColumns);
  size_t columns = std::min(chooseColumns(channels), values.size());
  if (columns == channels) {
    accumulate(values.data(), values.size(), columns, min.data(), max.data(),
               sum.data());
  } else {
    alignas(64) float lows[1024], highs[1024], totals[1024];
    std::fill_n(lows, columns, infinity);
    std::fill_n(highs, columns, -infinity);
    std::fill_n(totals, columns, 0.0f);
    accumulate(values.data(), values.size(), columns, lows, highs, totals);
    for (size_t start = 0; start < columns; start += channels) {
      for (size_t channel = 0; channel < channels; ++channel) {
        min[channel] = std::min(min[channel], lows[start + channel]);
        max[channel] = std::max(max[channel], highs[start + channel]);
        sum[channel] += totals[start + channel];
      }
    }
  }
  // A NaN or an infinity shows in the sum, but so does an overflow.
  return findExtremes(sum).finite || findExtremes(values).finite;
}

void fakeQuantize(llvm::ArrayRef<float> values, const QuantizationGrid &grid,
                  float *out) {
  HWY_DYNAMIC_DISPATCH(snapAll)(values, grid, out);
}

double sumQuantizationError(llvm::ArrayRef<float> values,
                            const QuantizationGrid &grid) {
  return HWY_DYNAMIC_DISPATCH(sumSnapError)(values, grid);
}

SquaredSums sumSquaredError(llvm::ArrayRef<float> reference,
                            llvm::ArrayRef<float> actual) {
  assert(reference.size() == actual.size());
  return HWY_DYNAMIC_DISPATCH(sumDifferences)(reference.data(), actual.data(),
                                              reference.size());
}

} // namespace litefit
#endif // HWY_ONCE

//===- Histogram.cpp - Counts that merge exactly --------------------------===//

#include "Calibrate/Histogram.h"

#include <cmath>
#include <numeric>

using namespace litefit;
using tfl::Range;

/// Of one tensor in one run. Counting all would cost more than the run.
static constexpr size_t maxCountedValues = 1 << 14;

/// The bin that is `distance` bins from zero.
static int getBin(bool isNegative, int distance) {
  return Histogram::binsPerSide + (isNegative ? ~distance : distance);
}

void Histogram::widen(int newExponent) {
  counts.resize(2 * binsPerSide);
  if (newExponent <= exponent)
    return;
  int shift = std::min(newExponent - exponent, 31);
  for (bool isNegative : {false, true})
    for (int distance : llvm::seq(1, binsPerSide))
      counts[getBin(isNegative, distance >> shift)] +=
          std::exchange(counts[getBin(isNegative, distance)], 0);
  exponent = newExponent;
}

void Histogram::add(ArrayRef<float> values, Range range) {
  int magnitude = minExponent;
  if (range.getMagnitude() > 0)
    std::frexp(range.getMagnitude(), &magnitude);
  widen(magnitude - llvm::ConstantLog2<binsPerSide>());

  size_t stride = llvm::divideCeil(values.size(), maxCountedValues);
  // A stride that divides a dimension would see only some of its indices.
  while (stride > 1 && std::gcd(stride, values.size()) > 1)
    ++stride;
  float binsPerUnit = std::ldexp(1.0f, -exponent);
  int64_t newZeros = 0;
  for (size_t i = 0; i < values.size(); i += stride) {
    ++counts[getBin(values[i] < 0, int(std::abs(values[i]) * binsPerUnit))];
    newZeros += values[i] == 0;
  }
  counts[binsPerSide] -= newZeros;
  zeros += newZeros;
}

void Histogram::merge(Histogram other) {
  if (other.counts.empty())
    return;
  widen(other.exponent);
  other.widen(exponent);
  for (auto [count, otherCount] : llvm::zip_equal(counts, other.counts))
    count += otherCount;
  zeros += other.zeros;
}

double Histogram::getBinWidth() const { return std::ldexp(1.0, exponent); }

Range Histogram::findPercentileRange(Range range, double tail) const {
  if (counts.empty())
    return range;
  double allowed =
      tail * std::accumulate(counts.begin(), counts.end(), double(zeros));
  auto findEnd = [&](bool isNegative) {
    double beyond = 0;
    int distance = binsPerSide - 1;
    while (distance > 0 &&
           (beyond += counts[getBin(isNegative, distance)]) <= allowed)
      --distance;
    return float((distance + 1) * getBinWidth());
  };
  return {std::clamp(-findEnd(true), range.min, range.max),
          std::clamp(findEnd(false), range.min, range.max)};
}

namespace {
/// A possible end of a range, and the squared error of clipping there.
struct End {
  double distance, error;
};
} // namespace

/// Ends from `limit` down to a twentieth of it.
static SmallVector<End> listEnds(const Histogram &histogram, bool isNegative,
                                 double limit) {
  if (limit <= 0)
    return {{0, 0}};
  SmallVector<End> ends;
  double count = 0, sum = 0, sumOfSquares = 0;
  double width = histogram.getBinWidth();
  int bin = Histogram::binsPerSide - 1;
  for (double end = limit; end > limit / 20; end *= 0.96) {
    for (; bin >= 0 && (bin + 0.5) * width > end; --bin) {
      double centre = std::min((bin + 0.5) * width, limit);
      double values = histogram.counts[getBin(isNegative, bin)];
      count += values;
      sum += values * centre;
      sumOfSquares += values * centre * centre;
    }
    ends.push_back({end, sumOfSquares - 2 * end * sum + end * end * count});
  }
  return ends;
}

Range Histogram::findLeastErrorRange(Range range, unsigned bits,
                                     double clippingWeight) const {
  if (counts.empty())
    return range;
  double count = std::accumulate(counts.begin(), counts.end(), 0.0);
  double steps = std::ldexp(1.0, bits) - 1;
  SmallVector<End> highs = listEnds(*this, false, range.max);
  Range best = range;
  double leastError = INFINITY;
  for (End low : listEnds(*this, true, -range.min))
    for (End high : highs) {
      double step = (low.distance + high.distance) / steps;
      double error =
          clippingWeight * (low.error + high.error) + count * step * step / 12;
      if (error < leastError) {
        leastError = error;
        best = {float(-low.distance), float(high.distance)};
      }
    }
  return {std::clamp(best.min, range.min, range.max),
          std::clamp(best.max, range.min, range.max)};
}

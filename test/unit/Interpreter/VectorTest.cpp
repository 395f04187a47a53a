//===- VectorTest.cpp - The vector loops, on each instruction set ---------===//

#include "Interpreter/Numerics/Elementwise.h"
#include "Interpreter/Numerics/Statistics.h"
#include "Random.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>

using namespace litefit;

namespace {
class Vector : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

protected:
  Random random;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(, Vector,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &info) {
                           return hwy::TargetName(info.param);
                         });

TEST_P(Vector, MeasuresAnyNumberOfChannels) {
  for (size_t channels = 1; channels < 100; ++channels) {
    std::vector<float> values =
        random.floats(channels * random.between(1, 300));
    std::vector<float> min(channels), max(channels), sum(channels);
    ASSERT_TRUE(measureChannels(values, min, max, sum));
    for (size_t channel = 0; channel < channels; ++channel) {
      float low = INFINITY, high = -INFINITY, total = 0;
      for (size_t i = channel; i < values.size(); i += channels) {
        low = std::min(low, values[i]);
        high = std::max(high, values[i]);
        total += values[i];
      }
      ASSERT_EQ(min[channel], low);
      ASSERT_EQ(max[channel], high);
      ASSERT_NEAR(sum[channel], total, 1e-3);
    }
  }
}

TEST_P(Vector, FindsExtremesOfAnyLength) {
  // All on one side of zero, which is what idle lanes hold.
  for (float offset : {-100.0f, 100.0f}) {
    for (size_t count = 1; count < 70; ++count) {
      std::vector<float> values = random.floats(count);
      for (float &value : values)
        value += offset;
      Extremes extremes = findExtremes(values);
      ASSERT_TRUE(extremes.finite);
      ASSERT_EQ(extremes.min, std::ranges::min(values));
      ASSERT_EQ(extremes.max, std::ranges::max(values));
    }
  }
}

TEST_P(Vector, FindsWhatIsNotFinite) {
  std::vector<float> values(700, std::numeric_limits<float>::lowest());
  EXPECT_TRUE(findExtremes(values).finite);
  for (float bad : {NAN, INFINITY, -INFINITY}) {
    for (size_t at : {0, 333, 699}) {
      values = random.floats(700);
      values[at] = bad;
      EXPECT_FALSE(findExtremes(values).finite);
    }
  }
}

TEST_P(Vector, RoundsToTheGrid) {
  QuantizationGrid grid{0.5f, /*zeroPoint=*/-126, -128, 127};
  std::vector<float> values = {-5, -0.7f, 0.25f, 0.75f, 500};
  EXPECT_NEAR(sumQuantizationError(values, grid),
              16 + 0.04 + 2 * 0.0625 + 373.5 * 373.5, 0.05);
  fakeQuantize(values, grid, values.data());
  EXPECT_EQ(values, (std::vector<float>{-1, -0.5f, 0, 1, 126.5f}));
}

TEST_P(Vector, SumsSquaresPastTheRangeOfFloat) {
  std::vector<float> reference(2500, 0x1p100f), actual(2500, 0x1.8p100f);
  SquaredSums sums = sumSquaredError(reference, actual);
  EXPECT_EQ(sums.signal, 2500 * 0x1p200);
  EXPECT_EQ(sums.error, 2500 * 0x1p198);
}

TEST_P(Vector, TranscendentalsMatchTheLibrary) {
  std::pair<UnaryFunction, double (*)(double)> cases[] = {
      {UnaryFunction::Exp, [](double x) { return std::exp(x); }},
      {UnaryFunction::Logistic,
       [](double x) { return 1 / (1 + std::exp(-x)); }},
      {UnaryFunction::Tanh, [](double x) { return std::tanh(x); }}};
  std::vector<float> values = random.floats(999, 20);
  values.insert(values.end(),
                {0, 1e-9f, 1e9f, -1e9f, -INFINITY, INFINITY, NAN});
  std::vector<float> results(values.size());
  for (auto [function, reference] : cases) {
    mapFloats(function, values, results.data());
    for (auto [value, result] : llvm::zip(values, results)) {
      double expected = reference(value);
      if (std::isfinite(expected))
        EXPECT_NEAR(result, expected, 2e-6 * std::abs(expected) + 1e-30);
      else
        EXPECT_EQ(std::fpclassify(result), std::fpclassify(expected));
    }
  }
}

TEST_P(Vector, GeluMatchesTheErrorFunction) {
  std::vector<float> values = random.floats(999, 8);
  values.insert(values.end(), {0, 1e-9f, 1e30f, -1e30f, NAN});
  std::vector<float> results(values.size());
  mapFloats(UnaryFunction::Gelu, values, results.data());
  EXPECT_TRUE(std::isnan(results.back()));
  for (auto [x, result] : llvm::zip(llvm::drop_end(values), results))
    EXPECT_NEAR(result, 0.5 * x * std::erfc(-x / std::sqrt(2.0)),
                4e-7 * std::abs(x));
}

TEST_P(Vector, SoftmaxIgnoresMaskedLogits) {
  std::vector<float> values = {-1e30f, -100, -100, -INFINITY, 7, 7 + logf(3)};
  softmaxRows(values, 3, 1, /*logarithm=*/false, values.data());
  for (auto [value, expected] :
       llvm::zip(values, std::array{0.0, 0.5, 0.5, 0.0, 0.25, 0.75}))
    EXPECT_NEAR(value, expected, 1e-6);
}

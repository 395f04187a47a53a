//===- WindowTest.cpp - Convolution and pooling against plain loops -------===//

#include "Interpreter/Numerics/Window.h"
#include "Interpreter/Numerics/TrainableConvolution.h"
#include "Random.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

using namespace litefit;

static WindowAxis makeAxis(Random &random, bool dilate) {
  WindowAxis axis{.input = random.between(1, random.between(0, 1) ? 8 : 30),
                  .size = random.between(1, random.between(0, 1) ? 3 : 7),
                  .stride = random.between(1, 3)};
  if (dilate)
    axis.dilation = random.between(1, 6);
  int64_t extent = (axis.size - 1) * axis.dilation + 1;
  if (extent <= axis.input && random.between(0, 1)) {
    axis.output = (axis.input - extent) / axis.stride + 1;
    return axis;
  }
  axis.output = llvm::divideCeil(axis.input, axis.stride);
  axis.padding = axis.getEndPadding() / 2;
  return axis;
}

static std::string describe(const WindowShape &shape) {
  std::string text = llvm::formatv("{0} x {1} -> {2}", shape.batch,
                                   shape.inputChannels, shape.outputChannels);
  for (const WindowAxis &axis : {shape.height, shape.width})
    text += llvm::formatv("; {0} -> {1} size {2} stride {3} dilation {4}",
                          axis.input, axis.output, axis.size, axis.stride,
                          axis.dilation);
  return text;
}

static int64_t countInputs(const WindowShape &shape) {
  return shape.batch * shape.height.input * shape.width.input *
         shape.inputChannels;
}

static int64_t countOutputs(const WindowShape &shape) {
  return shape.batch * shape.height.output * shape.width.output *
         shape.outputChannels;
}

/// Calls `visit(outputPixel, inputPixel, tap)` for each pair that a tap joins.
static void
forEachPair(const WindowShape &shape,
            llvm::function_ref<void(int64_t, int64_t, int64_t)> visit) {
  const WindowAxis &h = shape.height, &w = shape.width;
  for (int64_t pixel = 0; pixel < shape.batch * h.output * w.output; ++pixel) {
    for (int64_t tap = 0; tap < h.size * w.size; ++tap) {
      int64_t image = pixel / (h.output * w.output);
      int64_t y = pixel / w.output % h.output * h.stride - h.padding +
                  tap / w.size * h.dilation;
      int64_t x =
          pixel % w.output * w.stride - w.padding + tap % w.size * w.dilation;
      if (y >= 0 && y < h.input && x >= 0 && x < w.input)
        visit(pixel, (image * h.input + y) * w.input + x, tap);
    }
  }
}

static testing::AssertionResult gives(const WindowOperation &operation,
                                      const std::vector<float> &input,
                                      const std::vector<float> &expected) {
  struct alignas(64) Line {
    float lanes[16];
  };
  std::vector<Line> scratch(operation.getScratchBytes() / sizeof(Line) + 1);
  std::vector<float> output(expected.size(), NAN);
  operation.run(input.data(), output.data(), scratch.data());
  for (size_t i = 0; i < output.size(); ++i)
    if (!(std::abs(output[i] - expected[i]) < 1e-3))
      return testing::AssertionFailure()
             << output[i] << " for " << expected[i] << " at " << i;
  return testing::AssertionSuccess();
}

TEST(Window, Convolution) {
  Random random;
  for (int round = 0; round < 200; ++round) {
    bool dilate = random.between(0, 2) == 0, depthwise = round % 3 == 0;
    int64_t groups = depthwise ? random.between(1, 40) : round % 3 * 2 - 1;
    int64_t inputs = depthwise ? 1 : random.between(1, 20);
    int64_t outputs = random.between(1, depthwise ? 2 : 36);
    WindowShape shape{random.between(1, 2), makeAxis(random, dilate),
                      makeAxis(random, dilate), groups * inputs,
                      groups * outputs};
    int64_t taps = shape.height.size * shape.width.size;
    int64_t channels = shape.outputChannels;
    std::vector<float> input = random.floats(countInputs(shape));
    std::vector<float> weights = random.floats(channels * taps * inputs);
    std::vector<float> bias = random.floats(channels);
    Filter filter{weights.data(), round % 5 ? bias.data() : nullptr, groups,
                  round % 2 ? Interval{.min = 0} : Interval()};

    std::vector<float> expected(countOutputs(shape));
    forEachPair(shape, [&](int64_t to, int64_t from, int64_t tap) {
      for (int64_t c = 0; c < channels; ++c)
        for (int64_t i = 0; i < inputs; ++i)
          expected[to * channels + c] +=
              input[(from * groups + c / outputs) * inputs + i] *
              weights[(c * taps + tap) * inputs + i];
    });
    for (size_t i = 0; i < expected.size(); ++i)
      expected[i] =
          std::max(expected[i] + (filter.bias ? bias[i % channels] : 0),
                   filter.bounds.min);
    EXPECT_TRUE(gives(*planConvolution(shape, filter), input, expected))
        << describe(shape) << "; groups " << groups;
  }
}

TEST(Window, TransposeConvolution) {
  Random random;
  for (int round = 0; round < 50; ++round) {
    WindowShape forward{random.between(1, 2), makeAxis(random, false),
                        makeAxis(random, false), random.between(1, 20),
                        random.between(1, 20)};
    WindowShape shape = forward;
    std::swap(shape.height.input, shape.height.output);
    std::swap(shape.width.input, shape.width.output);
    std::swap(shape.inputChannels, shape.outputChannels);
    int64_t taps = shape.height.size * shape.width.size;
    int64_t inputs = shape.inputChannels, outputs = shape.outputChannels;
    std::vector<float> input = random.floats(countInputs(shape));
    std::vector<float> weights = random.floats(outputs * taps * inputs);

    std::vector<float> expected(countOutputs(shape));
    forEachPair(forward, [&](int64_t from, int64_t to, int64_t tap) {
      for (int64_t c = 0; c < outputs; ++c)
        for (int64_t i = 0; i < inputs; ++i)
          expected[to * outputs + c] +=
              input[from * inputs + i] * weights[(c * taps + tap) * inputs + i];
    });
    EXPECT_TRUE(gives(*planTransposeConvolution(shape, {weights.data()}), input,
                      expected))
        << describe(shape);
  }
}

TEST(Window, Pooling) {
  Random random;
  for (int round = 0; round < 100; ++round) {
    int64_t channels = random.between(1, 40);
    WindowShape shape{random.between(1, 2), makeAxis(random, false),
                      makeAxis(random, false), channels, channels};
    std::vector<float> input = random.floats(countInputs(shape));

    std::vector<float> highest(countOutputs(shape), -1);
    std::vector<float> mean(highest.size()), count(highest.size());
    forEachPair(shape, [&](int64_t to, int64_t from, int64_t) {
      for (int64_t c = 0, i = to * channels; c < channels; ++c, ++i) {
        float value = input[from * channels + c];
        highest[i] = std::max(highest[i], value);
        mean[i] += (value - mean[i]) / ++count[i];
      }
    });
    EXPECT_TRUE(
        gives(*cantFail(planPooling(shape, Pooling::Maximum)), input, highest))
        << describe(shape);
    EXPECT_TRUE(
        gives(*cantFail(planPooling(shape, Pooling::Average)), input, mean))
        << describe(shape);
  }
}

/// A convolution is linear in its input and in its weights, so the product of
/// either with its gradient is that of the output with its own.
TEST(TrainableConvolution, GradientsAreItsTranspose) {
  Random random;
  auto dot = [](const std::vector<float> &a, const std::vector<float> &b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  int planned = 0;
  for (int trial = 0; trial < 60; ++trial) {
    int64_t groups = trial % 3 ? random.between(2, 20) : 1;
    bool isDepthwise = trial % 3 == 1;
    int64_t groupInputs = isDepthwise ? 1 : random.between(1, 20);
    WindowShape shape = {random.between(1, 2), makeAxis(random, trial % 4 == 0),
                         makeAxis(random, trial % 4 == 0), groups * groupInputs,
                         groups * (isDepthwise ? 1 : random.between(1, 20))};
    SCOPED_TRACE(describe(shape));
    auto layer = TrainableConvolution::plan(shape, groups);
    if (!layer)
      continue;
    ++planned;
    std::vector<float> input = random.floats(countInputs(shape)),
                       gradient = random.floats(countOutputs(shape)),
                       bias = random.floats(shape.outputChannels),
                       weights =
                           random.floats(shape.outputChannels * groupInputs *
                                         shape.height.size * shape.width.size);
    std::vector<float> output(gradient), byInput(input), byWeights(weights),
        byBias(bias), packed(layer->getPackedSize());
    layer->setWeights(weights.data(), bias.data());
    layer->run(input.data(), output.data());
    layer->getInputGradient(gradient.data(), byInput.data());
    layer->getWeightGradients(input.data(), gradient.data(), packed.data(),
                              byBias.data());
    layer->unpack(packed.data(), byWeights.data());
    double expected = dot(output, gradient) - dot(bias, byBias);
    double tolerance = 1e-4 * std::sqrt(dot(output, output)) + 1e-4;
    EXPECT_NEAR(dot(input, byInput), expected, tolerance);
    EXPECT_NEAR(dot(weights, byWeights), expected, tolerance);
  }
  EXPECT_GT(planned, 40);
}

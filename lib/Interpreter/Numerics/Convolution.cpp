//===- Convolution.cpp - Convolutions that oneDNN alone is slow at --------===//

#include "Interpreter/Numerics/Matmul.h"
#include "Interpreter/Numerics/OneDnn.h"

#include "llvm/Support/MathExtras.h"

#include <vector>

using namespace litefit;

/// How many pixels to take at once so that a tile with `width` floats for each
/// stays in cache.
static int64_t chooseTilePixels(int64_t width) {
  constexpr int64_t tileFloats = 1 << 16;
  return std::max<int64_t>(1, tileFloats / width);
}

static void fillWithBias(llvm::ArrayRef<float> bias, int64_t pixels,
                         float *output) {
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    llvm::copy(bias, output + pixel * bias.size());
}

static std::vector<float> copyBias(const Filter &filter, int64_t channels) {
  if (!filter.bias)
    return std::vector<float>(channels);
  return {filter.bias, filter.bias + channels};
}

/// Calls `visit(tap, pixel)` for each tap of the window at the output pixel
/// `position` that lies inside the input. Pixels are counted over the batch.
template <typename Visit>
static void forEachTap(const WindowAxis &height, const WindowAxis &width,
                       int64_t position, Visit visit) {
  int64_t row = position / width.output, image = row / height.output;
  int64_t top = row % height.output * height.stride - height.padding;
  int64_t left = position % width.output * width.stride - width.padding;
  for (int64_t i = 0; i < height.size; ++i) {
    int64_t y = top + i * height.dilation;
    if (y < 0 || y >= height.input)
      continue;
    for (int64_t j = 0; j < width.size; ++j) {
      int64_t x = left + j * width.dilation;
      if (x >= 0 && x < width.input)
        visit(i * width.size + j, (image * height.input + y) * width.input + x);
    }
  }
}

namespace {

/// A depth multiplier, as a plain depthwise convolution of repeated channels.
class RepeatedChannels final : public WindowOperation {
public:
  RepeatedChannels(const WindowShape &shape,
                   std::unique_ptr<WindowOperation> depthwise)
      : count(shape.batch * shape.height.input * shape.width.input *
              shape.inputChannels),
        multiplier(shape.outputChannels / shape.inputChannels),
        offset(llvm::alignTo(depthwise->getScratchBytes(), 64)),
        depthwise(std::move(depthwise)) {}

  size_t getScratchBytes() const override {
    return offset + count * multiplier * sizeof(float);
  }

  void run(const float *input, float *output, void *scratch) const override {
    auto *repeated =
        reinterpret_cast<float *>(static_cast<char *>(scratch) + offset);
    for (int64_t index = 0; index < count; ++index)
      std::fill_n(repeated + index * multiplier, multiplier, input[index]);
    depthwise->run(repeated, output, scratch);
  }

private:
  int64_t count, multiplier;
  size_t offset;
  std::unique_ptr<WindowOperation> depthwise;
};

/// Any convolution, as products of gathered patches and each group's weights.
class PatchConvolution final : public WindowOperation {
public:
  PatchConvolution(const WindowShape &shape, const Filter &filter)
      : shape(shape), bounds(filter.bounds),
        groupInputs(shape.inputChannels / filter.groups),
        groupOutputs(shape.outputChannels / filter.groups),
        patchSize(shape.height.size * shape.width.size * groupInputs),
        tilePixels(chooseTilePixels(patchSize + groupOutputs)),
        weights(filter.weights,
                filter.weights + shape.outputChannels * patchSize),
        bias(copyBias(filter, shape.outputChannels)) {}

  size_t getScratchBytes() const override {
    return tilePixels * (patchSize + groupOutputs) * sizeof(float);
  }

  void run(const float *input, float *output, void *scratch) const override {
    int64_t pixels = shape.batch * shape.height.output * shape.width.output;
    for (int64_t first = 0; first < pixels; first += tilePixels)
      for (int64_t group = 0; group * groupInputs < shape.inputChannels;
           ++group)
        runTile(input, output, static_cast<float *>(scratch), group, first,
                std::min(tilePixels, pixels - first));
    clampFloats(llvm::ArrayRef(output, pixels * shape.outputChannels), bounds,
                output);
  }

private:
  void runTile(const float *input, float *output, float *patches, int64_t group,
               int64_t first, int64_t count) const {
    std::fill_n(patches, count * patchSize, 0.0f);
    for (int64_t i = 0; i < count; ++i)
      forEachTap(shape.height, shape.width, first + i,
                 [&](int64_t tap, int64_t pixel) {
                   std::copy_n(input + pixel * shape.inputChannels +
                                   group * groupInputs,
                               groupInputs,
                               patches + i * patchSize + tap * groupInputs);
                 });

    int64_t channel = group * groupOutputs;
    float *sums = patches + count * patchSize;
    fillWithBias(llvm::ArrayRef(bias).slice(channel, groupOutputs), count,
                 sums);
    multiply({count, groupOutputs, patchSize, /*transposeA=*/false,
              /*transposeB=*/true, /*accumulate=*/true},
             patches, &weights[channel * patchSize], sums);
    for (int64_t i = 0; i < count; ++i)
      std::copy_n(sums + i * groupOutputs, groupOutputs,
                  output + (first + i) * shape.outputChannels + channel);
  }

  WindowShape shape;
  Interval bounds;
  int64_t groupInputs, groupOutputs, patchSize, tilePixels;
  std::vector<float> weights, bias;
};

/// One product gives each input pixel's patch, which is added to the output.
class TransposeConvolution final : public WindowOperation {
public:
  TransposeConvolution(const WindowShape &shape, const Filter &filter)
      : shape(shape), bounds(filter.bounds),
        patchSize(shape.height.size * shape.width.size * shape.outputChannels),
        tilePixels(chooseTilePixels(patchSize)),
        bias(copyBias(filter, shape.outputChannels)) {
    int64_t taps = patchSize / shape.outputChannels;
    weights.reserve(patchSize * shape.inputChannels);
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t channel = 0; channel < shape.outputChannels; ++channel) {
        const float *row =
            filter.weights + (channel * taps + tap) * shape.inputChannels;
        weights.insert(weights.end(), row, row + shape.inputChannels);
      }
    }
  }

  size_t getScratchBytes() const override {
    return tilePixels * patchSize * sizeof(float);
  }

  void run(const float *input, float *output, void *scratch) const override {
    int64_t inputs = shape.batch * shape.height.input * shape.width.input;
    int64_t outputs = shape.batch * shape.height.output * shape.width.output;
    fillWithBias(bias, outputs, output);
    for (int64_t first = 0; first < inputs; first += tilePixels)
      runTile(input, output, static_cast<float *>(scratch), first,
              std::min(tilePixels, inputs - first));
    clampFloats(llvm::ArrayRef(output, outputs * shape.outputChannels), bounds,
                output);
  }

private:
  void runTile(const float *input, float *output, float *patches, int64_t first,
               int64_t count) const {
    multiply({count, patchSize, shape.inputChannels, /*transposeA=*/false,
              /*transposeB=*/true},
             input + first * shape.inputChannels, weights.data(), patches);

    WindowAxis height = shape.height, width = shape.width;
    std::swap(height.input, height.output);
    std::swap(width.input, width.output);
    int64_t channels = shape.outputChannels;
    for (int64_t i = 0; i < count; ++i)
      forEachTap(height, width, first + i, [&](int64_t tap, int64_t pixel) {
        const float *from = patches + i * patchSize + tap * channels;
        float *to = output + pixel * channels;
        std::transform(from, from + channels, to, to, std::plus());
      });
  }

  WindowShape shape;
  Interval bounds;
  int64_t patchSize, tilePixels;
  /// [height, width, outputChannels, inputChannels].
  std::vector<float> weights;
  std::vector<float> bias;
};

} // namespace

std::unique_ptr<WindowOperation>
litefit::planConvolution(const WindowShape &shape, const Filter &filter) {
  if (filter.groups > 1 && filter.groups == shape.inputChannels &&
      filter.groups < shape.outputChannels) {
    WindowShape repeated = shape;
    Filter depthwise = filter;
    repeated.inputChannels = depthwise.groups = shape.outputChannels;
    return std::make_unique<RepeatedChannels>(
        shape, planConvolution(repeated, depthwise));
  }
  if (shape.height.isOrdinary() && shape.width.isOrdinary())
    if (auto primitive = planOneDnnConvolution(shape, filter))
      return primitive;
  return std::make_unique<PatchConvolution>(shape, filter);
}

std::unique_ptr<WindowOperation>
litefit::planTransposeConvolution(const WindowShape &shape,
                                  const Filter &filter) {
  return std::make_unique<TransposeConvolution>(shape, filter);
}

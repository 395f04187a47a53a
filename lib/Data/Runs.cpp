//===- Runs.cpp - Reading a source as one input's values ------------------===//

#include "Data/Runs.h"

#include "Data/Conversion.h"
#include "Data/Image.h"

#include <cmath>

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

static constexpr DType byteType{DType::UInt, 1};

std::string Run::getName(size_t row) const {
  return isStack ? formatv("sample {0} of {1}", row, file) : file;
}

//===----------------------------------------------------------------------===//
// Normalization
//===----------------------------------------------------------------------===//

/// How stored values of `type` become real ones. `origin` names them.
static Expected<std::optional<Normalization>>
chooseNormalization(DType type, StringRef origin,
                    const Destination &destination, Messages &messages) {
  const auto &[input, options, isInFolder, isOnlyRealInput] = destination;
  StringRef name = getDisplayName(input);
  bool isPixels = type == byteType;
  bool isGiven = !options.mean.empty() || !options.std.empty();
  if (getValueType(input) != ElementType::Float32)
    return std::nullopt;
  if (isGiven && (isPixels || isOnlyRealInput)) {
    if (options.std.empty())
      messages.warn("--mean comes without --std, so input '{0}' is shifted but "
                    "not scaled; give --std too, 1 if that is meant",
                    name);
    return Normalization{options.mean.empty() ? std::vector{0.F} : options.mean,
                         options.std.empty() ? std::vector{1.F} : options.std};
  }
  if (isGiven)
    messages.note("--mean and --std don't apply to input '{0}': among several "
                  "inputs they are for images and uint8 arrays only",
                  name);
  if (input.quantization && type == getDType(input.type))
    return Normalization{{float(input.quantization->zeroPoint)},
                         {1 / input.quantization->scale}};
  if (isPixels && input.normalization) {
    const auto &[mean, deviation] = *input.normalization;
    messages.note("input '{0}' is normalized as the model's metadata says: "
                  "mean {1:$[,]@[3]}, std {2:$[,]@[3]}",
                  name, make_range(mean.begin(), mean.end()),
                  make_range(deviation.begin(), deviation.end()));
    return input.normalization;
  }
  if (isPixels)
    return makeError(
        "{0}: these are bytes (uint8) from 0 to 255, input '{1}' takes real "
        "values, and the model doesn't say how they are normalized; give "
        "--mean and --std: 127.5 and 127.5 for -1 to 1, 0 and 255 for 0 to 1, "
        "0 and 1 for the bytes as they are",
        origin, name);
  if (type == DType{DType::Int, 1})
    messages.warn("int8 samples for input '{0}' are taken as its real values; "
                  "if they are quantized, give --mean and --std",
                  name);
  return std::nullopt;
}

static size_t countChannels(const Normalization &normalization) {
  return std::max(normalization.mean.size(), normalization.std.size());
}

static Error checkNormalization(const Normalization &normalization,
                                int64_t channels, const InputSpec &input) {
  for (ArrayRef<float> values : {normalization.mean, normalization.std})
    if (values.size() != 1 && int64_t(values.size()) != channels)
      return makeError("input '{0}' of shape {1} has {2} channels, but its "
                       "normalization has {3} values; give --mean and --std "
                       "one value, or one for each channel",
                       getDisplayName(input), formatShape(input.shape),
                       channels, values.size());
  auto isFinite = [](float value) { return std::isfinite(value); };
  if (!all_of(normalization.mean, isFinite) ||
      !all_of(normalization.std, isFinite) ||
      is_contained(normalization.std, 0))
    return makeError("input '{0}' can't be normalized: give a finite --mean "
                     "and a finite --std other than 0",
                     getDisplayName(input));
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

namespace {
struct ArrayFit {
  Shape rowShape;
  size_t batch = 1;
  bool isStack = false;
};
} // namespace

static bool matches(ArrayRef<int64_t> shape, ArrayRef<int64_t> pattern) {
  return llvm::equal(shape, pattern, [](int64_t size, int64_t wanted) {
    return size > 0 && (wanted < 0 || size == wanted);
  });
}

/// Fits one row to an input. The row may lack the batch dimension, and the
/// single channel of a grey image.
static std::optional<ArrayFit> fitRow(ArrayRef<int64_t> row,
                                      ArrayRef<int64_t> input) {
  if (matches(row, input))
    return ArrayFit{Shape(row)};
  if (input.empty() || input.front() == 0 ||
      (input.size() == 1 && input.front() > 1))
    return std::nullopt;
  Shape shape{1};
  append_range(shape, row);
  if (input.size() == 4 && row.size() == 2)
    shape.push_back(1);
  if (!matches(ArrayRef(shape).drop_front(), input.drop_front()))
    return std::nullopt;
  return ArrayFit{shape, size_t(std::max<int64_t>(input.front(), 1))};
}

static std::optional<ArrayFit> fitArray(const Array &array,
                                        const Destination &destination) {
  ArrayRef<int64_t> shape = array.shape, input = destination.input.shape;
  std::optional<ArrayFit> single, stack;
  if (destination.isInFolder)
    single = fitRow(shape, input);
  if (!shape.empty() && (stack = fitRow(shape.drop_front(), input)))
    stack->isStack = true;
  // Either reading may fit a dynamic shape. A file is one sample if it lacks
  // only the batch, or if the input is a plain vector.
  if (single && (!stack || shape.size() < input.size() || input.size() == 1))
    return single;
  return stack;
}

static unsigned getChannelAxis(ArrayRef<int64_t> shape, size_t channels,
                               Layout layout) {
  unsigned last = shape.size() - 1;
  if (shape.size() < 3 || layout == Layout::NHWC)
    return last;
  bool comesFirst =
      layout == Layout::NCHW || (shape[last] != int64_t(channels) &&
                                 shape[last - 2] == int64_t(channels));
  return comesFirst ? last - 2 : last;
}

static Expected<Run> makeArrayRun(Array array, const Destination &destination,
                                  Messages &messages) {
  const InputSpec &input = destination.input;
  std::optional<ArrayFit> fit = fitArray(array, destination);
  if (!fit)
    return makeError("{0} has shape {1}, but input '{2}' has shape {3}; put "
                     "samples of that shape along axis 0",
                     array.describe(), formatShape(array.shape),
                     getDisplayName(input), formatShape(input.shape));

  std::optional<Normalization> normalization;
  if (Error error = chooseNormalization(array.type, array.describe(),
                                        destination, messages)
                        .moveInto(normalization))
    return error;
  unsigned axis = 0;
  if (normalization) {
    const Shape &shape = fit->rowShape;
    axis = getChannelAxis(shape, countChannels(*normalization),
                          destination.options.layout);
    if (Error error = checkNormalization(
            *normalization, shape.empty() ? 1 : shape[axis], input))
      return error;
  }

  Run run{array.file, size_t(fit->isStack ? array.shape.front() : 1),
          fit->batch, fit->isStack};
  if (run.rows > 1 || !destination.isInFolder)
    if (Error error = array.pin())
      return error;
  run.read = [=, type = getValueType(input)](size_t row) -> Expected<Tensor> {
    Expected<Bytes> elements =
        array.read(fit->isStack ? std::optional(row) : std::nullopt);
    if (!elements)
      return elements.takeError();
    return convert(*elements, array.type, fit->rowShape, type, normalization,
                   axis);
  };
  return run;
}

//===----------------------------------------------------------------------===//
// Images
//===----------------------------------------------------------------------===//

namespace {
/// How an input holds an image.
struct ImageFormat {
  /// The input's shape for a single image.
  Shape shape;
  unsigned heightAxis;
  unsigned channelAxis;
  size_t batch = 1;
  ResizeMode resize;
  ChannelOrder order;
  ElementType type;
  std::optional<Normalization> normalization;

  int64_t getChannels() const { return shape[channelAxis]; }
};
} // namespace

/// How much a dimension looks like the channels: 0 if not at all.
static int rateAsChannels(int64_t size) {
  return size == 1 || size == 3 ? 2 : size == 4 ? 1 : 0;
}

static Expected<ImageFormat> getImageFormat(const Destination &destination) {
  const InputSpec &input = destination.input;
  const DataOptions &options = destination.options;
  auto unfit = [&](StringRef cause) {
    return makeError("input '{0}' has shape {1}, {2}", getDisplayName(input),
                     formatShape(input.shape), cause);
  };
  StringRef notAnImage = "which is not that of an image with 1, 3 or 4 "
                         "channels in this --layout; give arrays instead";
  unsigned rank = input.shape.size();
  if ((rank != 3 && rank != 4) || is_contained(input.shape, 0))
    return unfit(notAnImage);

  ImageFormat format{.shape = input.shape,
                     .resize = options.resize,
                     .order = options.channelOrder,
                     .type = getValueType(input)};
  if (rank == 4)
    format.batch = std::max<int64_t>(std::exchange(format.shape[0], 1), 1);
  else if (format.shape[0] < 0 && !rateAsChannels(format.shape[2]))
    format.shape[0] = 1;
  int last = options.layout == Layout::NCHW
                 ? 0
                 : rateAsChannels(format.shape[rank - 1]);
  int first = options.layout == Layout::NHWC
                  ? 0
                  : rateAsChannels(format.shape[rank - 3]);
  if (first == last)
    return unfit(first ? "whose channels could come first or last; give "
                         "--layout nhwc or --layout nchw"
                       : notAnImage);
  format.channelAxis = last > first ? rank - 1 : rank - 3;
  format.heightAxis = last > first ? rank - 3 : rank - 2;
  return format;
}

/// Picks the model's channels from RGBA `pixels`, in its layout.
static std::vector<float>
arrangeChannels(ArrayRef<float> pixels, const ImageFormat &format, bool round) {
  size_t count = pixels.size() / Image::channels;
  size_t channels = format.getChannels();
  bool isPlanar = format.channelAxis < format.heightAxis;
  std::vector<float> values(count * channels);
  for (size_t index = 0; index < count; ++index) {
    std::array<float, Image::channels> pixel;
    std::copy_n(&pixels[index * pixel.size()], pixel.size(), pixel.begin());
    if (channels == 1)
      pixel[0] = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
    else if (format.order == ChannelOrder::BGR)
      std::swap(pixel[0], pixel[2]);
    for (size_t channel = 0; channel < channels; ++channel)
      values[isPlanar ? channel * count + index : index * channels + channel] =
          round ? int(pixel[channel] + 0.5F) : pixel[channel];
  }
  return values;
}

static Expected<Tensor> readImage(StringRef path, const ImageFormat &format) {
  Expected<Bytes> file = mapBytes(path);
  if (!file)
    return file.takeError();
  Expected<Image> image = decodeImage(file->data);
  if (!image)
    return makeError("{0}; remove or replace the file",
                     toString(image.takeError()));

  Shape shape = format.shape;
  int64_t &height = shape[format.heightAxis];
  int64_t &width = shape[format.heightAxis + 1];
  height = height < 0 ? image->getUprightHeight() : height;
  width = width < 0 ? image->getUprightWidth() : width;
  if (width > Image::maxPixels / std::max(height, image->getUprightHeight()))
    return makeError("can't resize it to {0} by {1} pixels", width, height);

  bool round = !image->is16Bit || format.type != ElementType::Float32;
  auto values = std::make_shared<std::vector<float>>(arrangeChannels(
      resize(*image, width, height, format.resize), format, round));
  StringRef bytes(reinterpret_cast<char *>(values->data()),
                  values->size() * sizeof(float));
  return convert({bytes, values}, getDType(ElementType::Float32), shape,
                 format.type, format.normalization, format.channelAxis);
}

static Expected<std::vector<Run>> makeImageRuns(ArrayRef<std::string> paths,
                                                const Destination &destination,
                                                Messages &messages) {
  Expected<ImageFormat> parsed = getImageFormat(destination);
  if (!parsed)
    return makeError("{0} is an image, but {1}", paths.front(),
                     toString(parsed.takeError()));
  auto format = std::make_shared<ImageFormat>(std::move(*parsed));
  if (Error error =
          chooseNormalization(byteType, paths.front(), destination, messages)
              .moveInto(format->normalization))
    return error;
  if (format->normalization)
    if (Error error = checkNormalization(
            *format->normalization, format->getChannels(), destination.input))
      return error;

  std::vector<Run> runs;
  for (const std::string &path : paths)
    runs.push_back({.file = path,
                    .batch = format->batch,
                    .isCompressed = true,
                    .read = [=](size_t) { return readImage(path, *format); }});
  return runs;
}

bool data::fits(const Source &source, const Destination &destination) {
  if (!source.images.empty())
    return !errorToBool(getImageFormat(destination).takeError());
  return any_of(source.arrays, [&](const Array &array) {
    return fitArray(array, destination).has_value();
  });
}

Expected<std::vector<Run>> data::makeRuns(const Source &source,
                                          const Destination &destination,
                                          Messages &messages) {
  if (!source.problem.empty())
    return makeError("{0}", source.problem);
  if (!source.images.empty())
    return makeImageRuns(source.images, destination, messages);
  std::vector<Run> runs;
  for (const Array &array : source.arrays) {
    // An empty list saved by NumPy has the shape [0], whatever it was for.
    if (!array.shape.empty() && array.shape.front() == 0)
      continue;
    if (Error error = makeArrayRun(array, destination, messages)
                          .moveInto(runs.emplace_back()))
      return error;
  }
  return runs;
}

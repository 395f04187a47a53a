//===- Resize.cpp - Antialiased bilinear resampling -----------------------===//

#include "Data/Image.h"

#include <array>
#include <cmath>

using namespace litefit::data;

namespace {

/// The source pixels that make up one resampled pixel.
struct Window {
  int64_t first;
  std::vector<float> weights;
};

/// Pixels in any orientation: the steps are in elements, and may be negative.
template <typename T>
struct View {
  const T *origin;
  int64_t columnStep, rowStep;
};

} // namespace

/// Maps the central `span` of `size` pixels onto `count` pixels. The triangle
/// filter widens when shrinking, so that every source pixel counts.
static std::vector<Window> getWindows(int64_t size, double span,
                                      int64_t count) {
  double scale = span / count, radius = std::max(scale, 1.0);
  std::vector<Window> windows(count);
  for (int64_t index = 0; index < count; ++index) {
    double centre = (size - span) / 2 + (index + 0.5) * scale;
    auto &[first, weights] = windows[index];
    first = std::max<int64_t>(centre - radius + 0.5, 0);
    int64_t end = std::min<int64_t>(centre + radius + 0.5, size);
    double total = 0;
    for (int64_t source = first; source < end; ++source)
      total += weights.emplace_back(
          std::max(0.0, 1 - std::abs(source + 0.5 - centre) / radius));
    for (float &weight : weights)
      weight /= total;
  }
  return windows;
}

/// Resamples each of `rows` rows and writes it as a column, so that two calls
/// resample both axes.
template <typename T>
static std::vector<float> resampleRows(View<T> view, int64_t rows,
                                       llvm::ArrayRef<Window> windows,
                                       float gain, bool round) {
  std::vector<float> result(windows.size() * rows * Image::channels);
  for (int64_t row = 0; row < rows; ++row)
    for (size_t column = 0; column < windows.size(); ++column) {
      const T *pixel = view.origin + row * view.rowStep;
      int64_t source = windows[column].first;
      std::array<float, Image::channels> sums{};
      for (float weight : windows[column].weights) {
        for (int channel = 0; channel < Image::channels; ++channel)
          sums[channel] += weight * pixel[source * view.columnStep + channel];
        ++source;
      }
      float *to = &result[(column * rows + row) * Image::channels];
      for (float sum : sums)
        *to++ = round ? int(sum + 0.5F) : sum * gain;
    }
  return result;
}

template <typename T>
static View<T> viewUpright(const Image &image) {
  View<T> view{reinterpret_cast<const T *>(image.pixels.get()), Image::channels,
               image.width * Image::channels};
  if (llvm::is_contained({2, 3, 7, 8}, image.orientation)) {
    view.origin += (image.width - 1) * view.columnStep;
    view.columnStep = -view.columnStep;
  }
  if (llvm::is_contained({3, 4, 6, 7}, image.orientation)) {
    view.origin += (image.height - 1) * view.rowStep;
    view.rowStep = -view.rowStep;
  }
  if (image.isTransposed())
    std::swap(view.columnStep, view.rowStep);
  return view;
}

std::vector<float> litefit::data::resize(const Image &image, int64_t width,
                                         int64_t height, ResizeMode mode) {
  int64_t columns = image.getUprightWidth(), rows = image.getUprightHeight();
  double spanX = columns, spanY = rows;
  if (mode == ResizeMode::Crop) {
    spanX = std::min<double>(columns, double(rows) * width / height);
    spanY = std::min<double>(rows, double(columns) * height / width);
  }
  std::vector<Window> across = getWindows(columns, spanX, width);
  std::vector<float> transposed =
      image.is16Bit ? resampleRows(viewUpright<uint16_t>(image), rows, across,
                                   255.0F / 65535, /*round=*/false)
                    : resampleRows(viewUpright<uint8_t>(image), rows, across, 1,
                                   /*round=*/true);
  return resampleRows(
      View<float>{transposed.data(), Image::channels, rows * Image::channels},
      width, getWindows(rows, spanY, height), 1, /*round=*/!image.is16Bit);
}

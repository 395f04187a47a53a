//===- Image.h - Decoding and resizing JPEG and PNG -----------------------===//

#ifndef LITEFIT_DATA_IMAGE_H
#define LITEFIT_DATA_IMAGE_H

#include "Data/Dataset.h"

namespace litefit::data {

/// RGBA pixels as the file stores them, of 8 or 16 bits for each channel.
struct Image {
  static constexpr int64_t channels = 4;
  /// Bounds what a small file can make us allocate.
  static constexpr int64_t maxPixels = 1 << 28;

  int64_t width = 0, height = 0;
  bool is16Bit = false;
  /// EXIF's code for how to turn the pixels upright, from 1 to 8.
  int orientation = 1;
  std::unique_ptr<uint8_t[]> pixels;

  bool isTransposed() const { return orientation > 4; }
  int64_t getUprightWidth() const { return isTransposed() ? height : width; }
  int64_t getUprightHeight() const { return isTransposed() ? width : height; }
};

/// Whether `file` starts as a JPEG or a PNG does.
bool isImage(llvm::StringRef file);

llvm::Expected<Image> decodeImage(llvm::StringRef file);

/// Turns `image` upright and resamples it as Pillow's BILINEAR does. Returns
/// rows of RGBA values from 0 to 255, whole ones for an 8-bit image.
std::vector<float> resize(const Image &image, int64_t width, int64_t height,
                          ResizeMode mode);

} // namespace litefit::data

#endif // LITEFIT_DATA_IMAGE_H

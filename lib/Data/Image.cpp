//===- Image.cpp - Decoding JPEG and PNG ----------------------------------===//

#include "Data/Image.h"

#include "Support/Error.h"

#include <libexif/exif-data.h>
#include <spng.h>
#include <turbojpeg.h>

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

static bool isJpeg(StringRef file) { return file.starts_with("\xff\xd8\xff"); }

bool data::isImage(StringRef file) {
  return isJpeg(file) || file.starts_with("\x89PNG");
}

/// `bytes` is a JPEG file or an EXIF block.
static int readOrientation(StringRef bytes) {
  std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(bytes.bytes_begin(), bytes.size()),
      exif_data_unref);
  ExifEntry *entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION)
           : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return 1;
  int code = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return code >= 1 && code <= 8 ? code : 1;
}

static size_t getByteSize(const Image &image) {
  return image.width * image.height * Image::channels * (image.is16Bit ? 2 : 1);
}

static Expected<Image> allocate(int64_t width, int64_t height, bool is16Bit) {
  Image image{width, height, is16Bit};
  if (height > 0 && width > Image::maxPixels / height)
    return makeError("its {0} by {1} pixels are past the limit of {2}; scale "
                     "it down",
                     width, height, Image::maxPixels);
  if (width > 0 && height > 0)
    image.pixels.reset(new (std::nothrow) uint8_t[getByteSize(image)]);
  if (!image.pixels)
    return makeError("can't hold an image of {0} by {1} pixels", width, height);
  return image;
}

/// JPEG files store inks inverted, so that 255 is no ink.
static void convertInksToRgba(Image &image) {
  uint8_t *end = image.pixels.get() + getByteSize(image);
  for (uint8_t *pixel = image.pixels.get(); pixel != end;
       pixel += Image::channels) {
    for (int channel = 0; channel < 3; ++channel)
      pixel[channel] = (pixel[channel] * pixel[3] + 127) / 255;
    pixel[3] = 255;
  }
}

static Expected<Image> decodeJpeg(StringRef file) {
  std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(),
                                                      tjDestroy);
  // Cameras write many harmless flaws, but missing pixels aren't one.
  auto check = [&](int status) -> Error {
    StringRef cause = status == 0 ? "" : tjGetErrorStr2(decoder.get());
    if (status == 0 || (tjGetErrorCode(decoder.get()) == TJERR_WARNING &&
                        !cause.contains_insensitive("premature end")))
      return Error::success();
    return makeError("the JPEG is damaged ({0})", cause);
  };

  int width = 0, height = 0, subsampling, colorSpace = TJCS_RGB;
  int status =
      tjDecompressHeader3(decoder.get(), file.bytes_begin(), file.size(),
                          &width, &height, &subsampling, &colorSpace);
  // Unusual subsampling fails this call, but gives the size and decodes well.
  if (width == 0)
    if (Error error = check(status))
      return error;
  Expected<Image> image = allocate(width, height, /*is16Bit=*/false);
  if (!image)
    return image.takeError();
  bool hasInks = colorSpace == TJCS_CMYK || colorSpace == TJCS_YCCK;
  if (Error error = check(
          tjDecompress2(decoder.get(), file.bytes_begin(), file.size(),
                        image->pixels.get(), width, /*pitch=*/0, height,
                        hasInks ? TJPF_CMYK : TJPF_RGBA, TJFLAG_LIMITSCANS)))
    return error;
  if (hasInks)
    convertInksToRgba(*image);
  image->orientation = readOrientation(file);
  return image;
}

static Expected<Image> decodePng(StringRef file) {
  std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> decoder(spng_ctx_new(0),
                                                              spng_ctx_free);
  auto damaged = [](int status) {
    return makeError("the PNG is damaged ({0})", spng_strerror(status));
  };
  constexpr size_t maxChunkBytes = 64 << 20;
  spng_set_chunk_limits(decoder.get(), INT32_MAX, maxChunkBytes);
  spng_set_png_buffer(decoder.get(), file.data(), file.size());
  spng_ihdr header;
  if (int status = spng_get_ihdr(decoder.get(), &header))
    return damaged(status);
  Expected<Image> image =
      allocate(header.width, header.height, header.bit_depth == 16);
  if (!image)
    return image.takeError();
  if (int status = spng_decode_image(
          decoder.get(), image->pixels.get(), getByteSize(*image),
          image->is16Bit ? SPNG_FMT_RGBA16 : SPNG_FMT_RGBA8, SPNG_DECODE_TRNS))
    return damaged(status);
  if (spng_exif exif; spng_get_exif(decoder.get(), &exif) == 0)
    image->orientation = readOrientation(std::string("Exif\0\0", 6) +
                                         std::string(exif.data, exif.length));
  return image;
}

Expected<Image> data::decodeImage(StringRef file) {
  return isJpeg(file) ? decodeJpeg(file) : decodePng(file);
}

//===- Sound.h - Decoding and resampling WAV and FLAC ---------------------===//

#ifndef LITEFIT_DATA_SOUND_H
#define LITEFIT_DATA_SOUND_H

#include "llvm/Support/Error.h"

namespace litefit::data {

/// Whether `file` starts as a WAV or a FLAC file does.
bool isSound(llvm::StringRef file);

/// A sound file whose header has been read.
struct Sound {
  /// Bounds what a small file can make us allocate.
  static constexpr int64_t maxValues = 1 << 28;

  static llvm::Expected<Sound> open(const std::string &path);

  int64_t countFrames(int64_t newRate) const {
    return (frames * newRate + rate / 2) / rate;
  }

  /// Gives `count` frames at `newRate` from the one numbered `first`, with
  /// values from -1 to 1 and silence past the end. Channels are interleaved; if
  /// the file has another number of them, each is their mean.
  llvm::Expected<std::vector<float>>
  read(int64_t first, int64_t count, int64_t newRate, int newChannels) const;

  std::string path;
  int64_t frames, rate;
  int channels;
};

} // namespace litefit::data

#endif // LITEFIT_DATA_SOUND_H

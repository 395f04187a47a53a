//===- Archive.cpp - The ZIP of associated files at the end of a model ----===//
//
// Readers map the files in place, so the archive is never repacked. Only its
// offsets change, which count from the start of the model.
//
//===----------------------------------------------------------------------===//

#include "Flatbuffer/Archive.h"

#include "Support/Error.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using namespace llvm;
using namespace llvm::support::endian;
using namespace litefit;

namespace {
/// Sizes and field positions of the record that ends an archive.
namespace trailer {
constexpr StringLiteral magic = "PK\5\6", zip64Magic = "PK\6\7";
constexpr size_t size = 22, zip64Size = 20;
constexpr size_t directorySize = 12, directoryOffset = 16, commentSize = 20;
} // namespace trailer

/// Likewise of a file's entry in the directory.
namespace entry {
constexpr StringLiteral magic = "PK\1\2";
constexpr size_t size = 46, fileOffset = 42;
constexpr size_t variableSizes[] = {28, 30, 32};
} // namespace entry

struct Layout {
  /// Of the archive within the file, and the offset that stands for it.
  size_t start;
  uint32_t startOffset;
  /// The position of each field that holds an offset.
  std::vector<size_t> offsetFields;
};
} // namespace

static std::optional<size_t> findTrailer(StringRef file) {
  for (size_t comment = 0;
       comment <= UINT16_MAX && comment + trailer::size <= file.size();
       ++comment) {
    StringRef record = file.take_back(comment + trailer::size);
    if (record.starts_with(trailer::magic) &&
        read16le(record.data() + trailer::commentSize) == comment)
      return file.size() - record.size();
  }
  return std::nullopt;
}

static Expected<Layout> readLayout(StringRef file, size_t end) {
  if (file.take_front(end)
          .take_back(trailer::zip64Size)
          .starts_with(trailer::zip64Magic))
    return makeError("it is a ZIP64");
  size_t size = read32le(file.data() + end + trailer::directorySize);
  if (size > end)
    return makeError("it is damaged");
  size_t directory = end - size;
  Layout layout{.offsetFields = {end + trailer::directoryOffset}};
  for (size_t at = directory; at < end;) {
    if (end - at < entry::size || !file.substr(at).starts_with(entry::magic))
      return makeError("it is damaged");
    const char *record = file.data() + at;
    layout.offsetFields.push_back(at + entry::fileOffset);
    at += entry::size;
    for (size_t field : entry::variableSizes)
      at += read16le(record + field);
  }

  uint32_t directoryOffset = read32le(file.data() + layout.offsetFields[0]);
  layout.startOffset = directoryOffset;
  for (size_t field : layout.offsetFields)
    layout.startOffset =
        std::min(layout.startOffset, read32le(file.data() + field));
  if (directoryOffset - layout.startOffset > directory)
    return makeError("it is damaged");
  layout.start = directory - (directoryOffset - layout.startOffset);
  return layout;
}

Expected<std::vector<char>> wire::extractArchive(ArrayRef<char> file) {
  return placeArchive(file, 0);
}

Expected<std::vector<char>> wire::placeArchive(ArrayRef<char> archive,
                                               uint64_t position) {
  std::optional<size_t> end = findTrailer(toStringRef(archive));
  if (!end)
    return std::vector<char>();
  Expected<Layout> layout = readLayout(toStringRef(archive), *end);
  if (!layout)
    return layout.takeError();
  std::vector<char> moved = archive.drop_front(layout->start);
  // Past 4 GB the offsets count from the archive's own start, which readers
  // take for an archive with something in front of it.
  if (!isUInt<32>(position + moved.size()))
    position = 0;
  for (size_t field : layout->offsetFields) {
    char *offset = &moved[field - layout->start];
    write32le(offset, read32le(offset) - layout->startOffset + position);
  }
  return moved;
}

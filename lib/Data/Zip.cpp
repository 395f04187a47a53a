//===- Zip.cpp - The members of a ZIP archive in memory -------------------===//

#include "Data/Zip.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"

#include <array>
#define ZLIB_CONST
#include <zlib.h>

using namespace llvm;
using namespace litefit::data;

static constexpr size_t endSize = 22, locatorSize = 20, entrySize = 46,
                        headerSize = 30;

/// The little-endian number at `offset`; bytes past the end count as 0.
static uint64_t readField(StringRef record, size_t offset, size_t size) {
  uint64_t value = 0;
  for (uint8_t byte : reverse(record.substr(offset, size)))
    value = value << 8 | byte;
  return value;
}

static std::optional<StringRef> findDirectory(StringRef archive) {
  StringRef tail = archive.take_back(endSize + UINT16_MAX);
  StringRef end = tail.substr(tail.rfind("PK\5\6"));
  if (end.size() < endSize)
    return std::nullopt;
  uint64_t size = readField(end, 12, 4), offset = readField(end, 16, 4);
  StringRef locator = archive.drop_back(end.size()).take_back(locatorSize);
  if (locator.starts_with("PK\6\7")) {
    end = archive.substr(readField(locator, 8, 8));
    if (!end.starts_with("PK\6\6"))
      return std::nullopt;
    size = readField(end, 40, 8);
    offset = readField(end, 48, 8);
  }
  StringRef directory = archive.substr(offset, size);
  return directory.size() == size ? std::optional(directory) : std::nullopt;
}

/// A field that is too large for 32 bits has its value in an extension.
static void readWideFields(StringRef extensions, ZipMember &member) {
  constexpr uint64_t zip64Tag = 1;
  while (!extensions.empty() && readField(extensions, 0, 2) != zip64Tag)
    extensions = extensions.substr(4 + readField(extensions, 2, 2));
  size_t next = 4;
  for (uint64_t *field : {&member.size, &member.packedSize, &member.offset})
    if (*field == UINT32_MAX)
      *field = readField(extensions, std::exchange(next, next + 8), 8);
}

/// Takes the first entry off `directory`.
static std::optional<ZipMember> takeMember(StringRef &directory,
                                           StringRef archive) {
  StringRef entry = directory;
  size_t nameSize = readField(entry, 28, 2),
         extraSize = readField(entry, 30, 2);
  size_t size = entrySize + nameSize + extraSize + readField(entry, 32, 2);
  if (!entry.starts_with("PK\1\2") || entry.size() < size)
    return std::nullopt;
  directory = directory.drop_front(size);

  bool isEncrypted = readField(entry, 8, 2) & 1;
  uint64_t method = readField(entry, 10, 2);
  ZipMember member = {.name = entry.substr(entrySize, nameSize).str(),
                      .method = isEncrypted            ? ZipMember::Unreadable
                                : method == 0          ? ZipMember::Stored
                                : method == Z_DEFLATED ? ZipMember::Deflated
                                                       : ZipMember::Unreadable,
                      .offset = readField(entry, 42, 4),
                      .packedSize = readField(entry, 20, 4),
                      .size = readField(entry, 24, 4),
                      .checksum = uint32_t(readField(entry, 16, 4))};
  readWideFields(entry.substr(entrySize + nameSize, extraSize), member);

  StringRef header = archive.substr(member.offset);
  member.offset +=
      headerSize + readField(header, 26, 2) + readField(header, 28, 2);
  if (!header.starts_with("PK\3\4") ||
      archive.substr(member.offset).size() < member.packedSize ||
      (member.method == ZipMember::Stored && member.size != member.packedSize))
    return std::nullopt;
  return member;
}

std::optional<std::vector<ZipMember>>
litefit::data::listZip(StringRef archive) {
  std::optional<StringRef> directory = findDirectory(archive);
  if (!directory)
    return std::nullopt;
  std::vector<ZipMember> members;
  while (!directory->empty()) {
    std::optional<ZipMember> member = takeMember(*directory, archive);
    if (!member)
      return std::nullopt;
    members.push_back(std::move(*member));
  }
  return members;
}

bool ZipMember::unpack(StringRef archive,
                       function_ref<bool(StringRef)> consume) const {
  StringRef packed = archive.substr(offset, packedSize);
  if (method == Stored)
    return !consume(packed) ||
           crc32_z(0, packed.bytes_begin(), packed.size()) == checksum;

  z_stream stream = {};
  int status = inflateInit2(&stream, -MAX_WBITS);
  scope_exit end([&] { inflateEnd(&stream); });
  std::array<uint8_t, 1 << 16> piece;
  uLong found = 0;
  while (status == Z_OK && stream.total_out <= size) {
    StringRef rest = packed.substr(stream.total_in, UINT32_MAX);
    stream.next_in = rest.bytes_begin();
    stream.avail_in = rest.size();
    stream.next_out = piece.data();
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    size_t count = piece.size() - stream.avail_out;
    found = crc32_z(found, piece.data(), count);
    if (status == Z_OK || status == Z_STREAM_END)
      if (!consume({reinterpret_cast<char *>(piece.data()), count}))
        return true;
  }
  return status == Z_STREAM_END && stream.total_out == size &&
         found == checksum;
}

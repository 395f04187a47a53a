//===- Npz.cpp - The .npz format: a ZIP of .npy files ---------------------===//

#include "Data/Array.h"

#include "Support/Error.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <minizip/unzip.h>

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

namespace {

using Archive = std::unique_ptr<void, decltype(&unzClose)>;

/// Where a member is, so that it can be loaded after the archive is closed.
struct Entry {
  std::string path;
  unz64_file_pos position;
  unz_file_info64 info;
  uint64_t dataOffset;
};

} // namespace

static Archive openArchive(const std::string &path) {
  return {unzOpen64(path.c_str()), unzClose};
}

static Error damaged(StringRef path) {
  return makeError("{0}: the .npz is damaged or cut short; save it again with "
                   "numpy.savez",
                   path);
}

static Expected<Bytes> mapStored(const Entry &entry) {
  Expected<Bytes> bytes = mapBytes(entry.path);
  if (!bytes)
    return bytes.takeError();
  uint64_t size = entry.info.uncompressed_size;
  bytes->data = bytes->data.substr(entry.dataOffset, size);
  // A checksum of a large member would be one more pass over the disk.
  constexpr uint64_t maxCheckedSize = 16 << 20;
  if (bytes->data.size() != size ||
      (size <= maxCheckedSize &&
       crc32(0, bytes->data.bytes_begin(), size) != entry.info.crc))
    return damaged(entry.path);
  return bytes;
}

/// Returns false if the member is damaged.
static bool inflateTo(const Entry &entry, raw_fd_ostream &stream) {
  Archive archive = openArchive(entry.path);
  if (!archive || unzGoToFilePos64(archive.get(), &entry.position) != UNZ_OK ||
      unzOpenCurrentFile(archive.get()) != UNZ_OK)
    return false;
  std::vector<char> chunk(1 << 18);
  int count;
  while ((count = unzReadCurrentFile(archive.get(), chunk.data(),
                                     chunk.size())) > 0 &&
         !stream.has_error())
    stream.write(chunk.data(), count);
  return count == 0 && unzCloseCurrentFile(archive.get()) == UNZ_OK &&
         stream.tell() == entry.info.uncompressed_size;
}

/// Deflate has no random access, so the member goes to a nameless temporary
/// file, which is then mapped like a stored one.
static Expected<Bytes> mapDeflated(const Entry &entry) {
  auto cannotUnpack = [&](std::error_code code) {
    return makeError("{0}: can't unpack it to a temporary file: {1}; point "
                     "TMPDIR at a folder with room for {2} bytes, or save it "
                     "with numpy.savez",
                     entry.path, code.message(), entry.info.uncompressed_size);
  };
  int descriptor;
  SmallString<128> name;
  if (std::error_code code =
          sys::fs::createTemporaryFile("litefit", "npy", descriptor, name))
    return cannotUnpack(code);
  raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  scope_exit forgetError([&] { stream.clear_error(); });
  if (std::error_code code = sys::fs::remove(name))
    return cannotUnpack(code);

  bool isWhole = inflateTo(entry, stream);
  stream.flush();
  if (stream.has_error())
    return cannotUnpack(stream.error());
  if (!isWhole)
    return damaged(entry.path);
  auto file = MemoryBuffer::getOpenFile(descriptor, name, stream.tell(),
                                        /*RequiresNullTerminator=*/false);
  if (!file)
    return cannotUnpack(file.getError());
  StringRef content = (*file)->getBuffer();
  return Bytes{content, std::move(*file)};
}

/// Reads the header of the archive's current member.
static Expected<NpzMember> openMember(unzFile archive, StringRef path) {
  Entry entry{path.str()};
  std::array<char, 4096> name{}, start;
  if (unzGetCurrentFileInfo64(archive, &entry.info, name.data(),
                              name.size() - 1, nullptr, 0, nullptr,
                              0) != UNZ_OK ||
      unzGetFilePos64(archive, &entry.position) != UNZ_OK)
    return damaged(path);
  bool isStored = entry.info.compression_method == 0;
  bool isEncrypted = entry.info.flag & 1;
  if (isEncrypted || (!isStored && entry.info.compression_method != Z_DEFLATED))
    return makeError("{0}: it is encrypted, or compressed by another method "
                     "than deflate; save it with numpy.savez",
                     path);
  if (unzOpenCurrentFile(archive) != UNZ_OK)
    return damaged(path);
  entry.dataOffset = unzGetCurrentFileZStreamPos64(archive);
  int count = unzReadCurrentFile(archive, start.data(), start.size());
  if (count < 0 || unzCloseCurrentFile(archive) != UNZ_OK)
    return damaged(path);

  StringRef key = name.data();
  key.consume_back(".npy");
  Array array{.file = entry.path, .key = key.str(), .load = [=] {
                return isStored ? mapStored(entry) : mapDeflated(entry);
              }};
  if (Error error = array.parseHeader(StringRef(start.data(), count),
                                      entry.info.uncompressed_size))
    return NpzMember{key.str(), std::nullopt, toString(std::move(error))};
  return NpzMember{key.str(), std::move(array)};
}

Expected<std::vector<NpzMember>> data::openNpz(StringRef path) {
  Expected<Bytes> bytes = mapBytes(path);
  if (!bytes)
    return bytes.takeError();
  std::vector<NpzMember> members;
  // An archive ends in this record, and an empty one has nothing else.
  constexpr size_t endRecordSize = 22, maxCommentSize = 65535;
  StringRef tail = bytes->data.take_back(endRecordSize + maxCommentSize);
  size_t endRecord = tail.rfind("PK\5\6");
  if (tail.substr(endRecord).size() < endRecordSize)
    return damaged(path);
  if (endRecord == 0 && tail.size() == bytes->data.size())
    return members;

  Archive archive = openArchive(path.str());
  if (!archive)
    return damaged(path);
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    Expected<NpzMember> member = openMember(archive.get(), path);
    if (!member)
      return member.takeError();
    members.push_back(std::move(*member));
  }
  if (status != UNZ_END_OF_LIST_OF_FILE)
    return damaged(path);
  return members;
}

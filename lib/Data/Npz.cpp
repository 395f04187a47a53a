//===- Npz.cpp - The .npz format: a ZIP of .npy files ---------------------===//

#include "Data/Array.h"

#include "Data/Zip.h"
#include "Support/Error.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

static Error damaged(StringRef path) {
  return makeError("{0}: the .npz is damaged or cut short; save it again with "
                   "numpy.savez",
                   path);
}

static Expected<Bytes> mapStored(const ZipMember &member, StringRef path,
                                 Bytes archive) {
  StringRef content = archive.data.substr(member.offset, member.size);
  // A checksum of a large member would be one more pass over the disk.
  constexpr uint64_t maxCheckedSize = 16 << 20;
  if (content.size() != member.size ||
      (member.size <= maxCheckedSize &&
       !member.unpack(archive.data, [](StringRef) { return true; })))
    return damaged(path);
  archive.data = content;
  return archive;
}

/// Deflate has no random access, so the member goes to a nameless temporary
/// file, which is then mapped like a stored one.
static Expected<Bytes> mapDeflated(const ZipMember &member, StringRef path,
                                   StringRef archive) {
  auto cannotUnpack = [&](std::error_code code) {
    return makeError("{0}: can't unpack it to a temporary file: {1}; point "
                     "TMPDIR at a folder with room for {2} bytes, or save it "
                     "with numpy.savez",
                     path, code.message(), member.size);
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

  bool isWhole = member.unpack(archive, [&](StringRef piece) {
    stream << piece;
    return !stream.has_error();
  });
  stream.flush();
  if (stream.has_error())
    return cannotUnpack(stream.error());
  if (!isWhole)
    return damaged(path);
  auto file = MemoryBuffer::getOpenFile(descriptor, name, stream.tell(),
                                        /*RequiresNullTerminator=*/false);
  if (!file)
    return cannotUnpack(file.getError());
  StringRef content = (*file)->getBuffer();
  return Bytes{content, std::move(*file)};
}

/// Maps the archive anew, so that thousands of them can be open.
static Expected<Bytes> load(const ZipMember &member, StringRef path) {
  Expected<Bytes> archive = mapBytes(path);
  if (!archive)
    return archive.takeError();
  return member.method == ZipMember::Stored
             ? mapStored(member, path, std::move(*archive))
             : mapDeflated(member, path, archive->data);
}

static Expected<NpzMember> openMember(const ZipMember &member, StringRef path,
                                      StringRef archive) {
  if (member.method == ZipMember::Unreadable)
    return makeError("{0}: it is encrypted, or compressed by another method "
                     "than deflate; save it with numpy.savez",
                     path);
  constexpr size_t maxHeaderSize = 4096;
  std::string start;
  auto keepStart = [&](StringRef piece) {
    start = piece.take_front(maxHeaderSize);
    return false;
  };
  if (!member.unpack(archive, keepStart))
    return damaged(path);

  StringRef key = member.name;
  key.consume_back(".npy");
  Array array{
      .file = path.str(),
      .key = key.str(),
      .load = [member, path = path.str()] { return load(member, path); }};
  if (Error error = array.parseHeader(start, member.size))
    return NpzMember{key.str(), std::nullopt, toString(std::move(error))};
  return NpzMember{key.str(), std::move(array)};
}

Expected<std::vector<NpzMember>> data::openNpz(StringRef path) {
  Expected<Bytes> archive = mapBytes(path);
  if (!archive)
    return archive.takeError();
  std::optional<std::vector<ZipMember>> listed = listZip(archive->data);
  if (!listed)
    return damaged(path);
  std::vector<NpzMember> members;
  for (const ZipMember &member : *listed) {
    Expected<NpzMember> opened = openMember(member, path, archive->data);
    if (!opened)
      return opened.takeError();
    members.push_back(std::move(*opened));
  }
  return members;
}

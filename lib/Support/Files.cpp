//===- Files.cpp - Mapped input and whole-or-absent output ----------------===//

#include "Support/Files.h"

#include "Support/Error.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

Expected<std::unique_ptr<MemoryBuffer>> litefit::mapFile(StringRef path) {
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false,
                                      /*IsVolatile=*/false, Align(64));
  if (!buffer)
    return makeError("{0}: can't read it: {1}", path,
                     buffer.getError().message());
  return std::move(*buffer);
}

static Error cannotWrite(StringRef path, Error cause) {
  return litefit::makeError("{0}: can't write it: {1}", path,
                            toString(std::move(cause)));
}

/// Runs `write` on an open file, and reports what the stream would otherwise
/// abort on.
static Error writeAndFlush(StringRef path, raw_fd_ostream &stream,
                           function_ref<Error(raw_ostream &)> write) {
  Error error = write(stream);
  stream.flush();
  std::error_code code = stream.error();
  stream.clear_error();
  if (error || !code)
    return error;
  return cannotWrite(path, errorCodeToError(code));
}

Error litefit::writeFile(StringRef path,
                         function_ref<Error(raw_ostream &)> write) {
  // Renaming would replace a device or a pipe instead of feeding it.
  sys::fs::file_status status;
  if (path == "-" ||
      (!sys::fs::status(path, status) && sys::fs::is_other(status))) {
    std::error_code code;
    raw_fd_ostream stream(path, code);
    return code ? cannotWrite(path, errorCodeToError(code))
                : writeAndFlush(path, stream, write);
  }

  Expected<sys::fs::TempFile> temporary =
      sys::fs::TempFile::create(path + ".%%%%%%.partial");
  if (!temporary)
    return cannotWrite(path, temporary.takeError());
  raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
  if (Error error = writeAndFlush(path, stream, write))
    return joinErrors(std::move(error), temporary->discard());
  if (Error error = temporary->keep(path))
    return cannotWrite(path, std::move(error));
  return Error::success();
}

Error litefit::writeFile(StringRef path, StringRef content) {
  return writeFile(path, [&](raw_ostream &stream) {
    stream << content;
    return Error::success();
  });
}

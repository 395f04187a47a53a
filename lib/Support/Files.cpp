//===- Files.cpp - Mapped input and whole-or-absent output ----------------===//

#include "Support/Files.h"

#include "Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <mutex>
#include <set>

using namespace llvm;

namespace {
struct GuardedInputs {
  std::mutex mutex;
  int guards = 0;
  std::set<sys::fs::UniqueID> files;
};
} // namespace

static GuardedInputs &getGuardedInputs() {
  static GuardedInputs inputs;
  return inputs;
}

litefit::InputGuard::InputGuard() {
  GuardedInputs &inputs = getGuardedInputs();
  std::lock_guard lock(inputs.mutex);
  ++inputs.guards;
}

litefit::InputGuard::~InputGuard() {
  GuardedInputs &inputs = getGuardedInputs();
  std::lock_guard lock(inputs.mutex);
  if (--inputs.guards == 0)
    inputs.files.clear();
}

Error litefit::InputGuard::checkOutput(StringRef path) {
  GuardedInputs &inputs = getGuardedInputs();
  std::lock_guard lock(inputs.mutex);
  if (sys::fs::UniqueID file;
      !sys::fs::getUniqueID(path, file) && inputs.files.contains(file))
    return makeError("{0}: writing it would replace the input of that name; "
                     "choose another path",
                     path);
  return Error::success();
}

static void guardInput(StringRef path) {
  GuardedInputs &inputs = getGuardedInputs();
  std::lock_guard lock(inputs.mutex);
  if (sys::fs::UniqueID file;
      inputs.guards && !sys::fs::getUniqueID(path, file))
    inputs.files.insert(file);
}

Expected<std::unique_ptr<MemoryBuffer>> litefit::mapFile(StringRef path) {
  auto buffer = MemoryBuffer::getFile(path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false,
                                      /*IsVolatile=*/false, Align(64));
  if (!buffer)
    return makeError("{0}: can't read it: {1}", path,
                     buffer.getError().message());
  guardInput(path);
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
  // Writing may itself have read inputs.
  if (Error error = InputGuard::checkOutput(path))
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

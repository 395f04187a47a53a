//===- Files.h - Mapped input and whole-or-absent output ------------------===//

#ifndef LITEFIT_SUPPORT_FILES_H
#define LITEFIT_SUPPORT_FILES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

namespace litefit {

/// Maps `path` read-only.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mapFile(llvm::StringRef path);

/// While one lives, writeFile refuses to replace what mapFile has read. That
/// covers the inputs that only a folder or another file names.
class InputGuard {
public:
  InputGuard();
  InputGuard(const InputGuard &) = delete;
  InputGuard &operator=(const InputGuard &) = delete;
  ~InputGuard();

  static llvm::Error checkOutput(llvm::StringRef path);
};

/// Writes beside `path` and renames when all is written, so that a failure, a
/// full disk or a signal leaves what was there before.
llvm::Error
writeFile(llvm::StringRef path,
          llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef content);

} // namespace litefit

#endif // LITEFIT_SUPPORT_FILES_H

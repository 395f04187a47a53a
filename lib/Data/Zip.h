//===- Zip.h - The members of a ZIP archive in memory ---------------------===//
//
// Not a library's job here: libzip doesn't tell where a stored member lies, so
// it couldn't be mapped, and Debian 12's minizip misreads members past 2 GB.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_DATA_ZIP_H
#define LITEFIT_DATA_ZIP_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace litefit::data {

struct ZipMember {
  enum Method { Stored, Deflated, Unreadable };

  std::string name;
  Method method;
  /// Where its bytes lie in the archive.
  uint64_t offset, packedSize;
  uint64_t size;
  uint32_t checksum;

  /// Gives `consume` the content piece by piece, until that returns false.
  /// Returns false if what was read of it is damaged.
  bool unpack(llvm::StringRef archive,
              llvm::function_ref<bool(llvm::StringRef)> consume) const;
};

/// None if `archive` is damaged.
std::optional<std::vector<ZipMember>> listZip(llvm::StringRef archive);

} // namespace litefit::data

#endif // LITEFIT_DATA_ZIP_H

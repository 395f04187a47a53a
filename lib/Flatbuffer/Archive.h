//===- Archive.h - The ZIP of associated files at the end of a model ------===//

#ifndef LITEFIT_FLATBUFFER_ARCHIVE_H
#define LITEFIT_FLATBUFFER_ARCHIVE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace litefit::wire {

/// The archive that `file` ends in, as a ZIP file of its own; empty if there is
/// none. Fails if it is damaged, or a ZIP64.
llvm::Expected<std::vector<char>> extractArchive(llvm::ArrayRef<char> file);

/// `archive` as it must be to lie at `position` in a file.
llvm::Expected<std::vector<char>> placeArchive(llvm::ArrayRef<char> archive,
                                               uint64_t position);

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_ARCHIVE_H

//===- BlobStore.h - The memory behind constants --------------------------===//

#ifndef LITEFIT_DIALECT_BLOBSTORE_H
#define LITEFIT_DIALECT_BLOBSTORE_H

#include "Dialect/TFLDialect.h"
#include "mlir/IR/AsmState.h"

#include <mutex>

namespace litefit::tfl {

/// Owned by the dialect; Constants.h is the way to use it.
class BlobStore {
public:
  /// Writable, aligned memory. Once much has been handed out, large requests
  /// map a temporary file, so that a model's size doesn't count as heap.
  AsmResourceBlob allocate(size_t size);

  /// A fresh key. MLIR makes keys unique by trying suffixes from 1, which is
  /// quadratic.
  std::string takeKey() { return "blob" + std::to_string(nextKey++); }

  /// The bytes of a splat or of packed booleans, written out in full. Safe to
  /// call from any thread.
  ArrayRef<char> expand(DenseElementsAttr value);

private:
  size_t heapBytes = 0;
  size_t nextKey = 0;
  std::mutex mutex;
  DenseMap<Attribute, std::vector<char>> expanded;
};

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_BLOBSTORE_H

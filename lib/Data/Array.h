//===- Array.h - NumPy arrays in .npy and .npz files ----------------------===//

#ifndef LITEFIT_DATA_ARRAY_H
#define LITEFIT_DATA_ARRAY_H

#include "Data/Dataset.h"

#include <functional>

namespace litefit::data {

/// Bytes, and whatever keeps them alive.
struct Bytes {
  llvm::StringRef data;
  std::shared_ptr<const void> owner;
};

llvm::Expected<Bytes> mapBytes(llvm::StringRef path);

/// An element type as NumPy spells it.
struct DType {
  enum Kind : char { Bool = 'b', Int = 'i', UInt = 'u', Float = 'f' };
  Kind kind;
  unsigned size;

  bool operator==(const DType &) const = default;
};

/// An array whose header has been read. Its elements are loaded on demand,
/// because a folder may hold more files than a process can map.
struct Array {
  std::string file;
  /// The name in an `.npz`; empty for an `.npy`.
  std::string key;
  DType type;
  bool isSwapped = false;
  bool isFortranOrder = false;
  Shape shape;
  size_t headerSize = 0;
  /// Gives the whole `.npy`, header included.
  std::function<llvm::Expected<Bytes>()> load;

  /// "data.npz: array 'x'", or the file of an `.npy`.
  std::string describe() const;

  /// Reads the header from the `start` of an `.npy` of `fileSize` bytes.
  llvm::Error parseHeader(llvm::StringRef start, uint64_t fileSize);

  /// Loads the elements once and for all.
  llvm::Error pin();

  /// The elements, or those at one index of axis 0: row-major and in the
  /// host's byte order, but not aligned. A copy only where it has to be.
  llvm::Expected<Bytes> read(std::optional<size_t> row = std::nullopt) const;
};

constexpr llvm::StringLiteral npyMagic = "\x93NUMPY";

llvm::Expected<Array> openNpy(llvm::StringRef path);

/// One member of an `.npz`. A member that isn't an array of numbers is an
/// error only if someone wants it.
struct NpzMember {
  std::string key;
  std::optional<Array> array;
  std::string problem;
};

llvm::Expected<std::vector<NpzMember>> openNpz(llvm::StringRef path);

} // namespace litefit::data

#endif // LITEFIT_DATA_ARRAY_H

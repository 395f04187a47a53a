//===- FileWriter.h - A flatbuffer, and the data streamed after it --------===//

#ifndef LITEFIT_FLATBUFFER_FILEWRITER_H
#define LITEFIT_FLATBUFFER_FILEWRITER_H

#include "Flatbuffer/Wire.h"
#include "llvm/Support/Allocator.h"
#include "llvm/Support/Error.h"

namespace litefit::wire {

/// The builder holds only the model's structure. Data stays where it is until
/// it is written behind that: as vectors that still belong to the flatbuffer,
/// or "outside" it, named by offset and size, where 2 GB is no limit.
class FileWriter {
public:
  FlatBufferBuilder builder;

  /// A copy that lives as long as the writer.
  ArrayRef<char> keep(ArrayRef<char> bytes) { return bytes.copy(allocator); }

  /// A vector that all tables with the same numbers share.
  template <typename T>
  Offset<flatbuffers::Vector<T>> share(ArrayRef<T> values) {
    return shareVector(asBytes(values), sizeof(T));
  }

  /// The index of the one buffer that holds these bytes; 0 if there are none.
  uint32_t addBuffer(ArrayRef<char> bytes);
  /// Whether the file would be too large for one flatbuffer.
  bool isLarge() const;
  Offset<flatbuffers::Vector<Offset<schema::Buffer>>>
  writeBuffers(bool outside);

  /// These add the fields that name `bytes` to the table being built.
  void addVector(flatbuffers::voffset_t field, ArrayRef<char> bytes);
  void addOutside(flatbuffers::voffset_t offsetField,
                  flatbuffers::voffset_t sizeField, ArrayRef<char> bytes);

  /// Ends the flatbuffer and gives the data its place.
  void finish(Offset<schema::Model> model);
  /// Puts more data in the finished file, at or after `getSize()`.
  void append(uint64_t position, ArrayRef<char> bytes);
  /// Keeps kernels that read a little past a constant within the file.
  void padEnd();

  uint64_t getSize() const { return size; }
  void write(raw_ostream &os) const;

private:
  /// `reference` is the field to fill in, counted from the builder's end.
  struct Pending {
    ArrayRef<char> bytes;
    flatbuffers::uoffset_t reference;
  };
  struct Placed {
    uint64_t position;
    ArrayRef<char> bytes;
  };

  flatbuffers::uoffset_t shareVector(ArrayRef<char> bytes, size_t width);

  llvm::BumpPtrAllocator allocator;
  DenseMap<std::pair<StringRef, size_t>, flatbuffers::uoffset_t> vectors;
  std::vector<ArrayRef<char>> buffers = {{}};
  DenseMap<std::pair<const char *, size_t>, uint32_t> bufferByAddress;
  DenseMap<std::pair<uint64_t, size_t>, uint32_t> bufferByHash;
  std::vector<Pending> inner, outer;
  std::vector<Placed> placed;
  uint64_t size = 0;
};

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_FILEWRITER_H

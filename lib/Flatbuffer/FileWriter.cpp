//===- FileWriter.cpp - A flatbuffer, and the data streamed after it ------===//

#include "Flatbuffer/FileWriter.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace litefit;
using namespace litefit::wire;
using flatbuffers::uoffset_t;
using flatbuffers::voffset_t;

static constexpr uint64_t dataAlignment = 16;

uoffset_t FileWriter::shareVector(ArrayRef<char> bytes, size_t width) {
  if (uoffset_t known = vectors.lookup({llvm::toStringRef(bytes), width}))
    return known;
  uint8_t *stored;
  uoffset_t offset =
      builder.CreateUninitializedVector(bytes.size() / width, width, &stored);
  llvm::copy(bytes, stored);
  return vectors[{llvm::toStringRef(keep(bytes)), width}] = offset;
}

uint32_t FileWriter::addBuffer(ArrayRef<char> bytes) {
  if (bytes.empty())
    return 0;
  uint32_t &index = bufferByAddress[{bytes.data(), bytes.size()}];
  if (index != 0)
    return index;
  uint32_t &twin =
      bufferByHash[{llvm::xxh3_64bits(llvm::toStringRef(bytes)), bytes.size()}];
  if (buffers[twin] != bytes) {
    twin = buffers.size();
    buffers.push_back(bytes);
  }
  return index = twin;
}

bool FileWriter::isLarge() const {
  constexpr uint64_t overheadEach = 64, stillToCome = 16 << 20;
  uint64_t total = builder.GetSize() + stillToCome;
  for (ArrayRef<char> buffer : buffers)
    total += buffer.size() + overheadEach;
  for (const Pending &vector : inner)
    total += vector.bytes.size() + overheadEach;
  return total > FLATBUFFERS_MAX_BUFFER_SIZE;
}

Offset<flatbuffers::Vector<Offset<schema::Buffer>>>
FileWriter::writeBuffers(bool outside) {
  std::vector<Offset<schema::Buffer>> tables;
  for (ArrayRef<char> bytes : buffers) {
    schema::BufferBuilder table(builder);
    if (!bytes.empty() && outside)
      addOutside(schema::Buffer::VT_OFFSET, schema::Buffer::VT_SIZE, bytes);
    else if (!bytes.empty())
      addVector(schema::Buffer::VT_DATA, bytes);
    tables.push_back(table.Finish());
  }
  return builder.CreateVector(tables);
}

void FileWriter::addVector(voffset_t field, ArrayRef<char> bytes) {
  builder.AddElement<uoffset_t>(field, 0);
  inner.push_back({bytes, builder.GetSize()});
}

void FileWriter::addOutside(voffset_t offsetField, voffset_t sizeField,
                            ArrayRef<char> bytes) {
  builder.AddElement<uint64_t>(sizeField, bytes.size());
  builder.AddElement<uint64_t>(offsetField, 0);
  outer.push_back({bytes, builder.GetSize()});
}

void FileWriter::finish(Offset<schema::Model> model) {
  schema::FinishModelBuffer(builder, model);
  MutableArrayRef<uint8_t> head(builder.GetBufferPointer(), builder.GetSize());
  append(0, asBytes<uint8_t>(head));

  for (auto [bytes, reference] : inner) {
    uoffset_t length = bytes.size();
    uint64_t start =
        llvm::alignTo(size + sizeof(length), dataAlignment) - sizeof(length);
    size_t field = head.size() - reference;
    flatbuffers::WriteScalar<uoffset_t>(&head[field], start - field);
    append(start, keep(asBytes<uoffset_t>(length)));
    append(size, bytes);
  }
  for (auto [bytes, reference] : outer) {
    uint64_t start = llvm::alignTo(size, dataAlignment);
    flatbuffers::WriteScalar(&head[head.size() - reference], start);
    append(start, bytes);
  }
}

void FileWriter::append(uint64_t position, ArrayRef<char> bytes) {
  placed.push_back({position, bytes});
  size = position + bytes.size();
}

void FileWriter::padEnd() {
  append(llvm::alignTo(size, dataAlignment) + dataAlignment, {});
}

void FileWriter::write(raw_ostream &os) const {
  uint64_t written = 0;
  for (auto [position, bytes] : placed) {
    os.write_zeros(position - written) << llvm::toStringRef(bytes);
    written = position + bytes.size();
  }
}

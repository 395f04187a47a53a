//===- Wire.h - The generated accessors, and views of what they return ----===//

#ifndef LITEFIT_FLATBUFFER_WIRE_H
#define LITEFIT_FLATBUFFER_WIRE_H

#include "Dialect/TFLDialect.h"
#include "Flatbuffer/Schema_generated.h"

namespace litefit::wire {

using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

inline constexpr uint32_t formatVersion = 3;
/// The index that stands for an absent input.
inline constexpr int32_t absentTensor = -1;

// Any string or vector may be absent, which is the same as empty.

inline StringRef view(const flatbuffers::String *text) {
  return text ? StringRef(text->data(), text->size()) : "";
}

template <typename T>
ArrayRef<T> view(const flatbuffers::Vector<T> *numbers) {
  return numbers ? ArrayRef(numbers->data(), numbers->size()) : ArrayRef<T>();
}

template <typename T>
SmallVector<const T *, 0> view(const flatbuffers::Vector<Offset<T>> *tables) {
  SmallVector<const T *, 0> list;
  for (size_t i = 0; tables && i < tables->size(); ++i)
    list.push_back(tables->Get(i));
  return list;
}

template <typename T>
ArrayRef<char> asBytes(ArrayRef<T> values) {
  return {reinterpret_cast<const char *>(values.data()),
          values.size() * sizeof(T)};
}

inline Offset<flatbuffers::String> writeString(FlatBufferBuilder &builder,
                                               StringRef text) {
  return builder.CreateString(text.empty() ? "" : text.data(), text.size());
}

/// Leaves an empty vector out.
template <typename T>
Offset<flatbuffers::Vector<T>> writeUnlessEmpty(FlatBufferBuilder &builder,
                                                const std::vector<T> &values) {
  return values.empty() ? 0 : builder.CreateVector(values);
}

/// The members of an array attribute that are an `AttrT`; none if `array` is
/// something else, as it may be in hand-written text.
template <typename AttrT>
SmallVector<AttrT> getMembers(Attribute array) {
  SmallVector<AttrT> members;
  if (auto all = dyn_cast_if_present<ArrayAttr>(array))
    for (Attribute member : all)
      if (auto typed = dyn_cast<AttrT>(member))
        members.push_back(typed);
  return members;
}

/// Likewise empty unless `attribute` is a string.
inline StringRef getText(Attribute attribute) {
  auto text = dyn_cast_if_present<StringAttr>(attribute);
  return text ? text.getValue() : "";
}

/// Likewise empty unless `attribute` is an array of `T`.
template <typename T>
ArrayRef<T> getNumbers(Attribute attribute) {
  auto array =
      dyn_cast_if_present<mlir::detail::DenseArrayAttrImpl<T>>(attribute);
  return array ? array.asArrayRef() : ArrayRef<T>();
}

/// Likewise `fallback` unless `attribute` is an integer.
inline int64_t getInteger(Attribute attribute, int64_t fallback = 0) {
  auto number = dyn_cast_if_present<IntegerAttr>(attribute);
  return number ? number.getValue().trySExtValue().value_or(fallback)
                : fallback;
}

/// Likewise null unless `attribute` has bytes, as a constant's value does.
inline ElementsAttr getData(Attribute attribute) {
  if (isa_and_present<DenseIntOrFPElementsAttr, DenseResourceElementsAttr>(
          attribute))
    return cast<ElementsAttr>(attribute);
  return {};
}

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_WIRE_H

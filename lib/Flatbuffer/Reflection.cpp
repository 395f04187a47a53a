//===- Reflection.cpp - Any table as attributes, and back -----------------===//

#include "Flatbuffer/Reflection.h"

#include "Flatbuffer/Schema_bfbs_generated.h"
#include "Support/Error.h"
#include "flatbuffers/reflection.h"
#include "mlir/IR/Builders.h"

using namespace litefit;
using namespace litefit::wire;
using llvm::Expected;
using reflection::BaseType;
using reflection::Field;

static constexpr StringLiteral tablePrefix = "litefit.schema.";

static const reflection::Schema &getSchema() {
  return *reflection::GetSchema(schema::ModelBinarySchema::data());
}

const TableType &wire::getTableType(StringRef name) {
  return *getSchema().objects()->LookupByKey(
      (tablePrefix + name).str().c_str());
}

const TableType &wire::getTableType(const reflection::Type &type) {
  return *getSchema().objects()->Get(type.index());
}

static const auto &getEnumValues(const reflection::Type &type) {
  return *getSchema().enums()->Get(type.index())->values();
}

const TableType *wire::getUnionMember(const reflection::Type &type,
                                      uint8_t tag) {
  const reflection::EnumVal *member =
      getEnumValues(type).LookupByKey(int64_t{tag});
  return member && tag != 0 ? &getTableType(*member->union_type()) : nullptr;
}

StringRef wire::getName(const TableType &type) {
  return view(type.name()).drop_front(tablePrefix.size());
}

static bool namesSubgraphs(const Field &field) {
  return field.attributes() && field.attributes()->LookupByKey("subgraph");
}

static StringRef getAttributeName(const Field &field) {
  StringRef name = view(field.name());
  if (namesSubgraphs(field))
    name.consume_back("_index");
  return name;
}

static bool isConverted(const Field &field) {
  BaseType kind = field.type()->base_type();
  return !field.deprecated() && kind != reflection::Union &&
         kind != reflection::UType;
}

static Type getElementType(Builder &builder, BaseType kind) {
  if (kind == reflection::Float)
    return builder.getF32Type();
  return builder.getIntegerType(
      kind == reflection::Bool ? 1 : 8 * flatbuffers::GetTypeSize(kind));
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

static Attribute readInteger(Builder &builder, const reflection::Type &type,
                             int64_t value) {
  if (type.base_type() == reflection::Bool)
    return builder.getBoolAttr(value);
  if (type.index() >= 0)
    if (const auto *known = getEnumValues(type).LookupByKey(value))
      return builder.getStringAttr(view(known->name()));
  if (flatbuffers::IsLong(type.base_type()) || !llvm::isInt<32>(value))
    return builder.getI64IntegerAttr(value);
  return builder.getI32IntegerAttr(value);
}

static Attribute readVector(Builder &builder, BaseType element,
                            const flatbuffers::VectorOfAny &vector) {
  ArrayRef bytes(vector.Data(),
                 vector.size() * flatbuffers::GetTypeSize(element));
  if (element == reflection::Bool)
    return builder.getDenseBoolArrayAttr(SmallVector<bool>(bytes));
  return DenseArrayAttr::get(getElementType(builder, element), vector.size(),
                             asBytes(bytes));
}

/// Null if the field is absent or has its default.
static Attribute readField(Builder &builder, const Field &field,
                           const flatbuffers::Table &table) {
  if (!table.CheckField(field.offset()))
    return {};
  switch (field.type()->base_type()) {
  case reflection::String:
    return builder.getStringAttr(view(flatbuffers::GetFieldS(table, field)));
  case reflection::Vector:
    return readVector(builder, field.type()->element(),
                      *flatbuffers::GetFieldAnyV(table, field));
  case reflection::Float:
    return builder.getFloatAttr(builder.getF32Type(),
                                APFloat(table.GetField(field.offset(), 0.0F)));
  default:
    int64_t value = flatbuffers::GetAnyFieldI(table, field);
    return value == field.default_integer()
               ? Attribute()
               : readInteger(builder, *field.type(), value);
  }
}

static Expected<Attribute> readSymbols(Builder &builder, const Field &field,
                                       const flatbuffers::Table &table,
                                       ArrayRef<FlatSymbolRefAttr> subgraphs) {
  bool isList = field.type()->base_type() == reflection::Vector;
  int32_t single = table.GetField<int32_t>(field.offset(), 0);
  SmallVector<Attribute> symbols;
  for (int32_t index : isList
                           ? view(flatbuffers::GetFieldV<int32_t>(table, field))
                           : ArrayRef(single)) {
    if (size_t(index) >= subgraphs.size())
      return makeError("its {0} is {1}, but there are {2} subgraphs",
                       view(field.name()), index, subgraphs.size());
    symbols.push_back(subgraphs[index]);
  }
  return isList ? builder.getArrayAttr(symbols) : symbols.front();
}

Expected<NamedAttrList> wire::readTable(MLIRContext *context,
                                        const TableType &type,
                                        const void *table,
                                        ArrayRef<FlatSymbolRefAttr> subgraphs) {
  const auto &stored = *static_cast<const flatbuffers::Table *>(table);
  Builder builder(context);
  NamedAttrList attributes;
  for (const Field *field : *type.fields()) {
    if (!isConverted(*field))
      continue;
    Expected<Attribute> value =
        namesSubgraphs(*field) ? readSymbols(builder, *field, stored, subgraphs)
                               : readField(builder, *field, stored);
    if (!value)
      return value.takeError();
    if (*value)
      attributes.append(getAttributeName(*field), *value);
  }
  return attributes;
}

NamedAttrList wire::readTable(MLIRContext *context, StringRef type,
                              const void *table) {
  return llvm::cantFail(readTable(context, getTableType(type), table));
}

NamedAttrList wire::readAbsentTable(MLIRContext *context,
                                    const TableType &type) {
  Builder builder(context);
  NamedAttrList attributes;
  for (const Field *field : *type.fields())
    if (field->default_integer() != 0)
      attributes.append(getAttributeName(*field),
                        readInteger(builder, *field->type(), 0));
  return attributes;
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

namespace {
/// Turns attributes into what a table stores: a number's bits, or the offset
/// of what has been written. None means that the attribute doesn't fit.
struct FieldEncoder {
  FlatBufferBuilder &builder;
  const SubgraphIndices &subgraphs;

  std::optional<int64_t> encode(const Field &field, Attribute value);
  std::optional<int64_t> encodeSymbol(Attribute value);
  std::optional<int64_t> encodeSymbols(Attribute value);
  std::optional<int64_t> encodeVector(BaseType element, Attribute value);
};
} // namespace

std::optional<int64_t> FieldEncoder::encodeSymbol(Attribute value) {
  auto symbol = dyn_cast<FlatSymbolRefAttr>(value);
  if (!symbol || !subgraphs.contains(symbol.getAttr()))
    return std::nullopt;
  return subgraphs.at(symbol.getAttr());
}

std::optional<int64_t> FieldEncoder::encodeSymbols(Attribute value) {
  if (!isa<ArrayAttr>(value))
    return std::nullopt;
  std::vector<int32_t> indices;
  for (Attribute symbol : cast<ArrayAttr>(value)) {
    std::optional<int64_t> index = encodeSymbol(symbol);
    if (!index)
      return std::nullopt;
    indices.push_back(*index);
  }
  return builder.CreateVector(indices).o;
}

std::optional<int64_t> FieldEncoder::encodeVector(BaseType element,
                                                  Attribute value) {
  Builder types(value.getContext());
  auto array = dyn_cast<DenseArrayAttr>(value);
  if (!array || array.getElementType() != getElementType(types, element))
    return std::nullopt;
  size_t width = flatbuffers::GetTypeSize(element);
  // Bytes may be a FlexBuffer, which holds 64-bit numbers.
  if (width == 1)
    builder.ForceVectorAlignment(array.size(), width, sizeof(int64_t));
  uint8_t *stored;
  auto offset = builder.CreateUninitializedVector(array.size(), width, &stored);
  llvm::copy(array.getRawData(), stored);
  return offset;
}

static std::optional<int64_t> encodeInteger(const reflection::Type &type,
                                            Attribute value) {
  if (auto flag = dyn_cast<BoolAttr>(value))
    return flag.getValue();
  if (isa<IntegerAttr>(value))
    return getInteger(value);
  if (type.index() >= 0)
    for (const reflection::EnumVal *known : getEnumValues(type))
      if (view(known->name()) == getText(value))
        return known->value();
  return std::nullopt;
}

std::optional<int64_t> FieldEncoder::encode(const Field &field,
                                            Attribute value) {
  const reflection::Type &type = *field.type();
  switch (type.base_type()) {
  case reflection::String:
    if (!isa<StringAttr>(value))
      return std::nullopt;
    return writeString(builder, getText(value)).o;
  case reflection::Vector:
    return namesSubgraphs(field) ? encodeSymbols(value)
                                 : encodeVector(type.element(), value);
  case reflection::Float:
    if (auto real = dyn_cast<FloatAttr>(value); real && real.getType().isF32())
      return real.getValue().bitcastToAPInt().getSExtValue();
    return std::nullopt;
  default:
    return namesSubgraphs(field) ? encodeSymbol(value)
                                 : encodeInteger(type, value);
  }
}

static size_t getStoredSize(const Field &field) {
  return flatbuffers::GetTypeSize(field.type()->base_type());
}

static void addField(FlatBufferBuilder &builder, const Field &field,
                     int64_t value) {
  int64_t fallback = field.default_integer();
  if (!flatbuffers::IsScalar(field.type()->base_type()))
    builder.AddOffset(field.offset(), Offset<void>(value));
  else if (getStoredSize(field) == 1)
    builder.AddElement<int8_t>(field.offset(), value, fallback);
  else if (getStoredSize(field) == 4)
    builder.AddElement<int32_t>(field.offset(), value, fallback);
  else
    builder.AddElement<int64_t>(field.offset(), value, fallback);
}

Expected<Offset<void>> wire::writeTable(FlatBufferBuilder &builder,
                                        const TableType &type,
                                        DictionaryAttr attributes,
                                        const SubgraphIndices &subgraphs,
                                        function_ref<void()> addMore) {
  FieldEncoder encoder{builder, subgraphs};
  SmallVector<std::pair<const Field *, int64_t>> values;
  for (const Field *field : *type.fields()) {
    StringRef name = getAttributeName(*field);
    Attribute attribute = attributes.get(name);
    if (!attribute || !isConverted(*field))
      continue;
    std::optional<int64_t> value = encoder.encode(*field, attribute);
    if (!value)
      return makeError("{0} is not a value of {1}.{2}", attribute,
                       getName(type), name);
    values.emplace_back(field, *value);
  }

  flatbuffers::uoffset_t start = builder.StartTable();
  if (addMore)
    addMore();
  // The widest first, so that none needs padding.
  for (size_t size : {8, 4, 1})
    for (auto [field, value] : values)
      if (getStoredSize(*field) == size)
        addField(builder, *field, value);
  return Offset<void>(builder.EndTable(start));
}

Expected<Offset<void>> wire::writeTables(FlatBufferBuilder &builder,
                                         StringRef type, Attribute tables) {
  std::vector<Offset<void>> offsets;
  for (DictionaryAttr table : getMembers<DictionaryAttr>(tables))
    if (llvm::Error error = writeTable(builder, getTableType(type), table)
                                .moveInto(offsets.emplace_back()))
      return error;
  return writeUnlessEmpty(builder, offsets).Union();
}

//===- Reflection.h - Any table as attributes, and back -------------------===//
//
// An attribute is named after its field, and left out if it has the default.
// Enums are strings, vectors are arrays, and a field `x_subgraph_index` is the
// symbol `x_subgraph`. Unions are left to the caller.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_FLATBUFFER_REFLECTION_H
#define LITEFIT_FLATBUFFER_REFLECTION_H

#include "Flatbuffer/Wire.h"
#include "flatbuffers/reflection_generated.h"
#include "llvm/Support/Error.h"

namespace litefit::wire {

using TableType = reflection::Object;

/// `name` is a table of Schema.fbs.
const TableType &getTableType(StringRef name);
/// The table that a field, or each element of it, refers to.
const TableType &getTableType(const reflection::Type &type);
/// Null if `tag` is newer than the schema.
const TableType *getUnionMember(const reflection::Type &type, uint8_t tag);
StringRef getName(const TableType &type);

/// `table` has been verified. Fails if it names a subgraph that isn't there.
llvm::Expected<NamedAttrList>
readTable(MLIRContext *context, const TableType &type, const void *table,
          ArrayRef<FlatSymbolRefAttr> subgraphs = {});

/// For the tables that name no subgraph.
NamedAttrList readTable(MLIRContext *context, StringRef type,
                        const void *table);

/// What the runtime uses in place of a table that is absent: zeros, even where
/// the default is not.
NamedAttrList readAbsentTable(MLIRContext *context, const TableType &type);

using SubgraphIndices = DenseMap<StringAttr, int32_t>;

/// Ignores attributes that are no field. `addMore` may add scalars.
llvm::Expected<Offset<void>>
writeTable(FlatBufferBuilder &builder, const TableType &type,
           DictionaryAttr attributes,
           const SubgraphIndices &subgraphs = SubgraphIndices(),
           function_ref<void()> addMore = {});

/// A vector of tables that name no subgraph; absent if `tables` is empty.
llvm::Expected<Offset<void>> writeTables(FlatBufferBuilder &builder,
                                         StringRef type, Attribute tables);

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_REFLECTION_H

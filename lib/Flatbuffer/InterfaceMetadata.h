//===- InterfaceMetadata.h - Keeping TFLITE_METADATA true -----------------===//
//
// It describes the inputs and outputs of the first subgraph, by position.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_FLATBUFFER_INTERFACEMETADATA_H
#define LITEFIT_FLATBUFFER_INTERFACEMETADATA_H

#include "Dialect/TFLDialect.h"

namespace litefit::wire {

inline constexpr StringLiteral interfaceMetadataName = "TFLITE_METADATA";

/// Notes in the metadata's `entry` the inputs and outputs that it describes.
void recordInterface(ModuleOp module, NamedAttrList &entry);

/// The entry's bytes, less the inputs and outputs that are gone, and with the
/// bounds of each in its present type. None if the module has an input or
/// output that they don't describe.
std::optional<std::vector<char>> fitToInterface(ModuleOp module,
                                                DictionaryAttr entry);

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_INTERFACEMETADATA_H

//===- Attributes.h - Attributes that only carry facts from file to file --===//

#ifndef LITEFIT_FLATBUFFER_ATTRIBUTES_H
#define LITEFIT_FLATBUFFER_ATTRIBUTES_H

#include "llvm/ADT/StringRef.h"

/// Metadata, signatures and tensors keep theirs in their own files.
namespace litefit::wire::names {

// On the module.
inline constexpr llvm::StringLiteral description = "tfl.description";
inline constexpr llvm::StringLiteral externalBuffers = "tfl.external_buffers";
inline constexpr llvm::StringLiteral externalGroups = "tfl.external_groups";

// On a function: its name in the file, where that can't be its symbol.
inline constexpr llvm::StringLiteral subgraphName = "tfl.name";

// On a function or an op: its place in the metadata `debug_metadata`.
inline constexpr llvm::StringLiteral debugIndex = "tfl.debug_index";

// On an op. Passes see the types of its intermediate tensors; the other
// attribute has all else about them.
inline constexpr llvm::StringLiteral intermediateTypes = "intermediates";
inline constexpr llvm::StringLiteral intermediates = "tfl.intermediates";
inline constexpr llvm::StringLiteral mutatedInputs = "tfl.mutated_inputs";
/// Its custom options lie outside the flatbuffer.
inline constexpr llvm::StringLiteral largeOptions = "tfl.large_options";

} // namespace litefit::wire::names

#endif // LITEFIT_FLATBUFFER_ATTRIBUTES_H

//===- Limits.h - How large an input may be -------------------------------===//
//
// Each is well above real use. docs/limits.md lists them for users.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_SUPPORT_LIMITS_H
#define LITEFIT_SUPPORT_LIMITS_H

#include <cstdint>

namespace litefit::limits {

/// Over all subgraphs of a model.
constexpr int64_t maxOps = 2'000'000;
constexpr int64_t maxTensors = 8'000'000;
constexpr int64_t maxSubgraphs = 100'000;
constexpr int64_t maxMetadataEntries = 1000;

constexpr int64_t maxRank = 16;
constexpr int64_t maxTensorBytes = int64_t{16} << 30;

/// Parts of a file can be shared. Counted once for each use, they may come to
/// this many times the file's size, plus the allowance.
constexpr uint64_t maxExpansion = 16;
constexpr uint64_t expansionAllowance = 256 << 20;

/// Subgraphs that call subgraphs.
constexpr int64_t maxCallDepth = 64;
/// Brackets within brackets in MLIR text.
constexpr int64_t maxTextDepth = 128;

} // namespace litefit::limits

#endif // LITEFIT_SUPPORT_LIMITS_H

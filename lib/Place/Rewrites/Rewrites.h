//===- Rewrites.h - Other ways to compute an op ---------------------------===//
//
// Each rewrite leaves `op` as it is, builds its replacement with the emitter
// and returns the new results, or none if it doesn't apply. Legalize.cpp says
// which sizes each may assume to be static, and decides what is kept.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_PLACE_REWRITES_REWRITES_H
#define LITEFIT_PLACE_REWRITES_REWRITES_H

#include "Place/Rewrites/Emitter.h"

namespace litefit::place {

using Replacement = SmallVector<Value, 1>;

/// The highest rank that accelerators commonly take.
constexpr int64_t kImageRank = 4;

// Arithmetic.cpp
Replacement squaredDifferenceToMul(Operation *op, Emitter &emit);
Replacement subToAdd(Operation *op, Emitter &emit);
Replacement decomposePrelu(Operation *op, Emitter &emit);
Replacement decomposeHardSwish(Operation *op, Emitter &emit);
Replacement addConvBias(Operation *op, Emitter &emit);
Replacement fullyConnectedToConv(Operation *op, Emitter &emit);
Replacement transposeConvToConv(Operation *op, Emitter &emit);

// Pooling.cpp
Replacement meanToAveragePool(Operation *op, Emitter &emit);
Replacement meanThenRequantize(Operation *op, Emitter &emit);
Replacement splitMean(Operation *op, Emitter &emit);
Replacement splitPool(Operation *op, Emitter &emit);

// Layout.cpp
Replacement packToConcat(Operation *op, Emitter &emit);
Replacement splitToSlices(Operation *op, Emitter &emit);
Replacement squeezeToReshape(Operation *op, Emitter &emit);
Replacement padSliceRank(Operation *op, Emitter &emit);
Replacement padConcatRank(Operation *op, Emitter &emit);
Replacement reduceRank(Operation *op, Emitter &emit);

} // namespace litefit::place

#endif // LITEFIT_PLACE_REWRITES_REWRITES_H

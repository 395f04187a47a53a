//===- Needs.h - The part of each value's range that matters --------------===//

#ifndef LITEFIT_ACCURACY_NEEDS_H
#define LITEFIT_ACCURACY_NEEDS_H

#include "Dialect/Ranges.h"

namespace litefit {

/// A value may be clamped to these bounds, one for all channels or one for
/// each, and its users will give the same quantized results.
using Need = SmallVector<tfl::Range, 1>;

/// The need of each f32 value of `function` that has a finite bound. Constants
/// are among them.
llvm::MapVector<Value, Need> findNeeds(func::FuncOp function);

tfl::Range getHull(const Need &need);

/// The value of an f32 constant whose elements are all equal.
std::optional<float> getUniformConstant(Value value);

} // namespace litefit

#endif // LITEFIT_ACCURACY_NEEDS_H

//===- TypedCopy.h - An op as a precision would leave it ------------------===//

#ifndef LITEFIT_QUANTIZE_TYPEDCOPY_H
#define LITEFIT_QUANTIZE_TYPEDCOPY_H

#include "Dialect/TFLDialect.h"

namespace litefit {

/// A copy of a float op with the types of a precision, to put questions to
/// before anything is rounded. Its scales and constants' values mean nothing.
class TypedCopy {
public:
  TypedCopy(Operation *op, tfl::PrecisionAttr precision);

  Operation *get() { return &block.back(); }
  /// The op, after the constants and conversions that it would need.
  Block &getOps() { return block; }

private:
  Block block;
};

} // namespace litefit

#endif // LITEFIT_QUANTIZE_TYPEDCOPY_H

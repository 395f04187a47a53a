//===- Precision.h - The precision chosen for an op -----------------------===//

#ifndef LITEFIT_DIALECT_PRECISION_H
#define LITEFIT_DIALECT_PRECISION_H

#include "Dialect/TFLDialect.h"

namespace litefit::tfl {

inline constexpr StringLiteral precisionAttrName = "tfl.precision";
/// Why an op has less than the precision asked for, as the summary prints it.
inline constexpr StringLiteral fallbackReasonAttrName = "tfl.fallback_reason";

unsigned getBits(NumberFormat format);

/// Null until one is chosen.
PrecisionAttr getPrecision(Operation *op);
void setPrecision(Operation *op, PrecisionAttr precision);
PrecisionAttr getPrecision(MLIRContext *context, NumberFormat activations,
                           NumberFormat weights);

StringRef getFallbackReason(Operation *op);
void setFallbackReason(Operation *op, const Twine &reason);

/// What an op computes in, by its types as they stand: "float32", "int8",
/// "uint8", "int16", "dynamic" (float with integer weights), or "other" for
/// one that touches no real numbers.
StringRef getComputeType(Operation *op);

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_PRECISION_H

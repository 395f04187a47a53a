//===- Bias.h - Biases in the accumulator's scale -------------------------===//

#ifndef LITEFIT_QUANTIZE_BIAS_H
#define LITEFIT_QUANTIZE_BIAS_H

#include "Dialect/Constants.h"

namespace litefit {

/// The scale of `weights` times `inputScale`: one, or one for each channel.
SmallVector<double> getAccumulatorScales(double inputScale, Value weights);

/// The int32 type with these scales.
quant::QuantizedType getBiasType(MLIRContext *context, ArrayRef<double> scales);

/// A constant of `values` in these scales, of 32 or 64 bits.
tfl::ConstOp createBias(OpBuilder &builder, Location loc,
                        ArrayRef<float> values, ArrayRef<double> scales,
                        unsigned bits = 32);

/// Quantizes the f32 bias of an op whose input and weights are quantized.
/// `wide` asks for int64 in every int16 op.
void quantizeBias(Operation *op, bool wide);

} // namespace litefit

#endif // LITEFIT_QUANTIZE_BIAS_H

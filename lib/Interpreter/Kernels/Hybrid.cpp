//===- Hybrid.cpp - Float inputs that the runtime quantizes as it runs ----===//

#include "Interpreter/Kernels/Hybrid.h"

#include "Dialect/Quantized.h"
#include "Interpreter/Numerics/Statistics.h"

#include <cmath>

using namespace litefit;

bool litefit::isHybrid(Value input, Value weights) {
  return tfl::isFloat32(input) &&
         (tfl::getQuantizedType(weights) || !tfl::getScales(weights).empty());
}

void litefit::quantizeDynamically(ArrayRef<float> values, int64_t rowSize,
                                  bool asymmetric, float *out) {
  for (size_t start = 0; start < values.size(); start += rowSize) {
    ArrayRef<float> row = values.slice(start, rowSize);
    Extremes extremes = findExtremes(row);
    double min = std::min(extremes.min, 0.0f),
           max = std::max(extremes.max, 0.0f);
    float scale = asymmetric ? (max - min) / 255 : std::max(max, -min) / 127;
    if (!extremes.finite || scale == 0)
      std::memmove(out + start, row.data(), rowSize * sizeof(float));
    else if (asymmetric)
      fakeQuantize(row, {scale, std::lround(-min / scale), 0, 255},
                   out + start);
    else
      fakeQuantize(row, {scale, 0, -127, 127}, out + start);
  }
}

//===- FloatForm.h - A quantized function computed in float ---------------===//

#ifndef LITEFIT_PLACE_FLOATFORM_H
#define LITEFIT_PLACE_FLOATFORM_H

#include "Dialect/TFLDialect.h"

namespace litefit::place {

/// Whether each op of `function` means the same on its dequantized operands.
bool hasFloatForm(func::FuncOp function);

/// Makes every op compute in f32. The function's type stays, so arguments are
/// dequantized and results quantized. Narrow constants stay behind DEQUANTIZE.
void convertToFloat(func::FuncOp function);

} // namespace litefit::place

#endif // LITEFIT_PLACE_FLOATFORM_H

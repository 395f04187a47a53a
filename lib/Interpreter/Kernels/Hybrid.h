//===- Hybrid.h - Float inputs that the runtime quantizes as it runs ------===//

#ifndef LITEFIT_INTERPRETER_KERNELS_HYBRID_H
#define LITEFIT_INTERPRETER_KERNELS_HYBRID_H

#include "mlir/IR/Value.h"

namespace litefit {

/// Whether an op with these operands runs on its input quantized to int8.
bool isHybrid(mlir::Value input, mlir::Value weights);

/// Rounds each row to int8 by its own range. `out` may be `values`.
void quantizeDynamically(llvm::ArrayRef<float> values, int64_t rowSize,
                         bool asymmetric, float *out);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_KERNELS_HYBRID_H

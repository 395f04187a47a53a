//===- Encoding.h - Between declared types and held elements --------------===//

#ifndef LITEFIT_INTERPRETER_ENCODING_H
#define LITEFIT_INTERPRETER_ENCODING_H

#include "Interpreter/Tensor.h"

#include "mlir/IR/Value.h"

#include <vector>

namespace litefit {

/// How values of `type`, a tensor or element type, are held; `None` if they
/// can't be (strings, variants, f64, ui64).
ElementKind getElementKind(mlir::Type type);

/// The elements of `value`, the result of a `tfl.const`. Those that need no
/// widening are a view of the constant. Of the functions here, only this one
/// uses the MLIR context; any thread may call the others.
llvm::Expected<Tensor> loadConstant(mlir::Value value);

/// Reads `bytes`, laid out as a .tflite file stores the elements of `type`.
/// Those that need no widening are a view of `bytes`.
llvm::Expected<Tensor> decodeTensor(llvm::ArrayRef<char> bytes, mlir::Type type,
                                    llvm::ArrayRef<int64_t> shape);

/// The inverse of `decodeTensor`.
llvm::Expected<std::vector<char>> encodeTensor(const Tensor &tensor,
                                               mlir::Type type);

/// Whether `type` has fewer values than the kind that holds it.
bool needsRounding(mlir::Type type);

/// Moves each element, in place, to a value that `type` has: quantized types
/// round and clamp, short floats round, and short integers wrap.
void roundToType(const Tensor &tensor, mlir::Type type);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_ENCODING_H

//===- Sparse.h - Constants that store only some elements -----------------===//

#ifndef LITEFIT_INTERPRETER_SPARSE_H
#define LITEFIT_INTERPRETER_SPARSE_H

#include "Dialect/Ops/CoreOps.h"
#include "Interpreter/Tensor.h"

namespace litefit {

/// All the elements of a constant that has `sparsity`. Those left out are
/// stored zeros, as in the runtime.
llvm::Expected<Tensor> loadSparseConstant(tfl::ConstOp constant);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_SPARSE_H

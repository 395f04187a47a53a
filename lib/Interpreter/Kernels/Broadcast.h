//===- Broadcast.h - Walks operands that are broadcast to one shape -------===//

#ifndef LITEFIT_INTERPRETER_KERNELS_BROADCAST_H
#define LITEFIT_INTERPRETER_KERNELS_BROADCAST_H

#include "Interpreter/Tensor.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace litefit {

/// The result as a series of dense blocks of rows and columns, with as many
/// dimensions as possible merged into these two.
class Broadcast {
public:
  /// Fails unless the shapes broadcast as in NumPy, within the limits.
  static llvm::Expected<Broadcast>
  create(llvm::ArrayRef<llvm::ArrayRef<int64_t>> operandShapes);

  llvm::ArrayRef<int64_t> getResultShape() const { return resultShape; }
  int64_t getRows() const { return sizes[1]; }
  int64_t getColumns() const { return sizes[0]; }
  int64_t getRowStride(unsigned operand) const { return strides[operand][1]; }
  /// 0 or 1.
  int64_t getColumnStride(unsigned operand) const {
    return strides[operand][0];
  }

  /// Takes the index of an element in the result and in each operand.
  using Visitor =
      llvm::function_ref<void(int64_t result, llvm::ArrayRef<int64_t>)>;
  /// Visits the first element of each block.
  void forEachBlock(Visitor visit) const;
  void forEachElement(Visitor visit) const;

private:
  Shape resultShape;
  /// The merged dimensions, innermost first; at least two.
  Shape sizes;
  llvm::SmallVector<Shape, 3> strides;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_KERNELS_BROADCAST_H

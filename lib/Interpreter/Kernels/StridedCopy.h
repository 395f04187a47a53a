//===- StridedCopy.h - The one loop that moves elements about -------------===//

#ifndef LITEFIT_INTERPRETER_KERNELS_STRIDEDCOPY_H
#define LITEFIT_INTERPRETER_KERNELS_STRIDEDCOPY_H

#include "Interpreter/Kernel.h"

namespace litefit {

/// A selection of a tensor's elements: where the first is, and how many
/// elements apart they are along each axis. Nothing here checks bounds.
struct Layout {
  /// All of a dense tensor.
  explicit Layout(llvm::ArrayRef<int64_t> shape);
  /// The first element alone, repeated to fill `shape`.
  static Layout repeat(llvm::ArrayRef<int64_t> shape);

  /// Keeps `count` indices of `axis`, `step` apart, from `begin` on.
  Layout slice(int64_t axis, int64_t begin, int64_t count,
               int64_t step = 1) const;
  /// Keeps a box of `shape` whose first corner is `begin`.
  Layout slice(llvm::ArrayRef<int64_t> begin,
               llvm::ArrayRef<int64_t> shape) const;
  /// Axis i of the result is axis `order[i]`.
  Layout permute(llvm::ArrayRef<int64_t> order) const;

  Shape sizes, strides;
  int64_t offset = 0;
};

/// Copies between two layouts of equal sizes, in runs as long as possible.
class StridedCopy {
public:
  StridedCopy(ElementKind kind, const Layout &from, const Layout &to);

  /// The tensors may be one, if the layouts share no element.
  void operator()(const void *from, void *to) const;

private:
  struct Axis {
    int64_t size, fromStride, toStride;
  };

  template <size_t Bytes>
  static void copyPlane(Axis rows, Axis columns, const char *from, char *to);
  void copyAxes(llvm::ArrayRef<Axis> remaining, const char *from,
                char *to) const;

  int64_t elementBytes, fromOffset, toOffset;
  /// Outermost first, with strides in bytes: at least two, or none at all if
  /// there is nothing to copy.
  llvm::SmallVector<Axis, 4> axes;
};

/// The kernel whose result, of `shape`, has the elements of an operand that
/// `layout` selects, in order.
llvm::Expected<Kernel> prepareCopy(KernelSetup &setup, const Layout &layout,
                                   llvm::ArrayRef<int64_t> shape,
                                   unsigned operand = 0);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_KERNELS_STRIDEDCOPY_H

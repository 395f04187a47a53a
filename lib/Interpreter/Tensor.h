//===- Tensor.h - A value as the interpreter holds it ---------------------===//

#ifndef LITEFIT_INTERPRETER_TENSOR_H
#define LITEFIT_INTERPRETER_TENSOR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace litefit {

/// How elements are held. Narrow types are widened, so that kernels meet few
/// of them; the interpreter rounds or wraps each result to its declared type.
enum class ElementKind : uint8_t {
  None,      ///< An absent operand, or a value that could not be computed.
  F32,       ///< f32, f16, bf16, and every quantized type, dequantized.
  I32,       ///< i32 and all narrower integers; bool as 0 or 1; resources.
  I64,       ///< i64 and ui32.
  Complex64, ///< std::complex<float>.
};

/// 4 or 8, and 0 for `None`.
constexpr size_t getElementBytes(ElementKind kind) {
  if (kind == ElementKind::None)
    return 0;
  return kind == ElementKind::F32 || kind == ElementKind::I32 ? 4 : 8;
}

using Shape = llvm::SmallVector<int64_t, 5>;

/// No held tensor is larger, which keeps every element count within 32 bits.
constexpr int64_t maxTensorBytes = int64_t(4) << 30;

/// Refuses a negative dimension, and a rank or size past the limits. Within an
/// accepted shape no product of dimensions overflows.
llvm::Error checkShape(ElementKind kind, llvm::ArrayRef<int64_t> shape);
int64_t countElements(llvm::ArrayRef<int64_t> shape);
/// "[1, 224, 224, 3]".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// Dense, row-major elements. Copies share them. A tensor either owns its
/// elements or is a view of memory that someone else keeps alive.
class Tensor {
public:
  Tensor() = default;

  static Tensor view(ElementKind kind, llvm::ArrayRef<int64_t> shape,
                     const void *data);
  /// An owning tensor, uninitialized.
  static llvm::Expected<Tensor> allocate(ElementKind kind,
                                         llvm::ArrayRef<int64_t> shape);
  /// An owning copy of the elements.
  llvm::Expected<Tensor> clone() const;

  /// False for an absent operand and for a value that was not computed.
  explicit operator bool() const { return kind != ElementKind::None; }

  ElementKind getKind() const { return kind; }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  int64_t getRank() const { return shape.size(); }
  int64_t getDim(int64_t axis) const { return shape[axis]; }
  /// The number of elements.
  int64_t size() const { return count; }
  size_t getByteSize() const { return count * getElementBytes(kind); }

  template <typename T = char>
  T *data() const {
    return static_cast<T *>(elements);
  }
  template <typename T>
  llvm::MutableArrayRef<T> values() const {
    return {data<T>(), static_cast<size_t>(count)};
  }
  llvm::MutableArrayRef<float> floats() const { return values<float>(); }
  /// An element of an `I32` or `I64` tensor.
  int64_t getInt(int64_t index) const {
    return kind == ElementKind::I64 ? data<int64_t>()[index]
                                    : data<int32_t>()[index];
  }

  bool isFloat() const { return kind == ElementKind::F32; }
  bool isInteger() const {
    return kind == ElementKind::I32 || kind == ElementKind::I64;
  }

private:
  ElementKind kind = ElementKind::None;
  Shape shape;
  int64_t count = 0;
  void *elements = nullptr;
  std::shared_ptr<void> owner;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_TENSOR_H

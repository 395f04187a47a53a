//===- Tensor.cpp - A value as the interpreter holds it -------------------===//

#include "Interpreter/Tensor.h"

#include "Interpreter/Buffer.h"
#include "Support/Error.h"
#include "Support/Limits.h"

#include <numeric>

using namespace litefit;

llvm::Error litefit::checkShape(ElementKind kind,
                                llvm::ArrayRef<int64_t> shape) {
  if (shape.size() > limits::maxRank)
    return makeError("a tensor of rank {0} is past the limit of {1}",
                     shape.size(), limits::maxRank);
  uint64_t bytes = std::max<size_t>(getElementBytes(kind), 1);
  for (int64_t size : shape) {
    if (size < 0)
      return makeError("the shape {0} has a negative size", formatShape(shape));
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size ? size : 1);
  }
  if (bytes > maxTensorBytes)
    return makeError("a tensor of shape {0} is past the limit of {1} GiB",
                     formatShape(shape), maxTensorBytes >> 30);
  return llvm::Error::success();
}

int64_t litefit::countElements(llvm::ArrayRef<int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), uint64_t(1),
                         std::multiplies());
}

std::string litefit::formatShape(llvm::ArrayRef<int64_t> shape) {
  return llvm::formatv("[{0}]", llvm::make_range(shape.begin(), shape.end()));
}

Tensor Tensor::view(ElementKind kind, llvm::ArrayRef<int64_t> shape,
                    const void *data) {
  Tensor tensor;
  tensor.kind = kind;
  tensor.shape.assign(shape.begin(), shape.end());
  tensor.count = countElements(shape);
  tensor.elements = const_cast<void *>(data);
  return tensor;
}

llvm::Expected<Tensor> Tensor::allocate(ElementKind kind,
                                        llvm::ArrayRef<int64_t> shape) {
  if (llvm::Error error = checkShape(kind, shape))
    return error;
  Tensor tensor = view(kind, shape, nullptr);
  auto buffer = std::make_shared<Buffer>();
  if (llvm::Error error = buffer->reserve(tensor.getByteSize()))
    return error;
  tensor.elements = buffer->data();
  tensor.owner = std::move(buffer);
  return tensor;
}

llvm::Expected<Tensor> Tensor::clone() const {
  llvm::Expected<Tensor> copy = allocate(kind, shape);
  if (copy)
    std::copy_n(data(), getByteSize(), copy->data());
  return copy;
}

//===- Broadcast.cpp - Walks operands that are broadcast to one shape -----===//

#include "Interpreter/Kernels/Broadcast.h"

#include "Support/Error.h"

using namespace litefit;
using llvm::ArrayRef;

/// Counts from the last dimension; those before the first are 1.
static int64_t getDimFromEnd(ArrayRef<int64_t> shape, size_t index) {
  return index < shape.size() ? shape[shape.size() - 1 - index] : 1;
}

static llvm::Expected<Shape> joinShapes(ArrayRef<ArrayRef<int64_t>> shapes) {
  Shape result;
  for (ArrayRef<int64_t> shape : shapes) {
    Shape joined(std::max(result.size(), shape.size()));
    for (auto [index, size] : llvm::enumerate(llvm::reverse(joined))) {
      int64_t a = getDimFromEnd(result, index), b = getDimFromEnd(shape, index);
      if (a != b && a != 1 && b != 1)
        return makeError("the shapes {0} and {1} don't broadcast",
                         formatShape(result), formatShape(shape));
      size = a == 1 ? b : a;
    }
    result = std::move(joined);
  }
  if (llvm::Error error = checkShape(ElementKind::F32, result))
    return error;
  return result;
}

llvm::Expected<Broadcast>
Broadcast::create(ArrayRef<ArrayRef<int64_t>> operandShapes) {
  Broadcast walk;
  if (llvm::Error error = joinShapes(operandShapes).moveInto(walk.resultShape))
    return error;

  walk.strides.resize(operandShapes.size());
  Shape elementsWithin(operandShapes.size(), 1);
  for (auto [index, size] : llvm::enumerate(llvm::reverse(walk.resultShape))) {
    if (size == 1)
      continue;
    Shape steps;
    bool merges = !walk.sizes.empty();
    for (auto [shape, within, inner] :
         llvm::zip(operandShapes, elementsWithin, walk.strides)) {
      int64_t own = getDimFromEnd(shape, index);
      steps.push_back(own == 1 ? 0 : within);
      within *= own;
      merges = merges && steps.back() == inner.back() * walk.sizes.back();
    }
    if (merges) {
      walk.sizes.back() *= size;
      continue;
    }
    walk.sizes.push_back(size);
    for (auto [own, step] : llvm::zip(walk.strides, steps))
      own.push_back(step);
  }

  walk.sizes.resize(std::max<size_t>(walk.sizes.size(), 2), 1);
  for (Shape &own : walk.strides)
    own.resize(walk.sizes.size());
  return walk;
}

void Broadcast::forEachBlock(Visitor visit) const {
  Shape position(sizes.size()), offsets(strides.size());
  int64_t total = countElements(sizes), blockSize = getRows() * getColumns();
  for (int64_t result = 0; result < total; result += blockSize) {
    visit(result, offsets);
    for (size_t axis = 2; axis < sizes.size(); ++axis) {
      bool wraps = ++position[axis] == sizes[axis];
      for (auto [offset, own] : llvm::zip(offsets, strides))
        offset += own[axis] * (wraps ? 1 - sizes[axis] : 1);
      if (!wraps)
        break;
      position[axis] = 0;
    }
  }
}

void Broadcast::forEachElement(Visitor visit) const {
  Shape indices(strides.size());
  forEachBlock([&](int64_t result, ArrayRef<int64_t> offsets) {
    for (int64_t row = 0; row < getRows(); ++row) {
      for (int64_t column = 0; column < getColumns(); ++column) {
        for (auto [operand, index] : llvm::enumerate(indices))
          index = offsets[operand] + row * getRowStride(operand) +
                  column * getColumnStride(operand);
        visit(result++, indices);
      }
    }
  });
}

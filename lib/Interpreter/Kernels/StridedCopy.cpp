//===- StridedCopy.cpp - The one loop that moves elements about -----------===//

#include "Interpreter/Kernels/StridedCopy.h"

#include "Interpreter/Kernels/Operands.h"

#include <cstring>

using namespace llvm;

namespace litefit {

Layout::Layout(ArrayRef<int64_t> shape) : sizes(shape), strides(shape.size()) {
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    strides[axis] = stride;
}

Layout Layout::repeat(ArrayRef<int64_t> shape) {
  Layout layout({});
  layout.sizes.assign(shape);
  layout.strides.assign(shape.size(), 0);
  return layout;
}

Layout Layout::slice(int64_t axis, int64_t begin, int64_t count,
                     int64_t step) const {
  Layout part = *this;
  part.offset += begin * strides[axis];
  part.sizes[axis] = count;
  if (count > 1)
    part.strides[axis] *= step;
  return part;
}

Layout Layout::slice(ArrayRef<int64_t> begin, ArrayRef<int64_t> shape) const {
  Layout part = *this;
  part.sizes.assign(shape);
  for (auto [index, stride] : zip_equal(begin, strides))
    part.offset += index * stride;
  return part;
}

Layout Layout::permute(ArrayRef<int64_t> order) const {
  Layout permuted = *this;
  for (auto [axis, source] : enumerate(order)) {
    permuted.sizes[axis] = sizes[source];
    permuted.strides[axis] = strides[source];
  }
  return permuted;
}

StridedCopy::StridedCopy(ElementKind kind, const Layout &from, const Layout &to)
    : elementBytes(getElementBytes(kind)),
      fromOffset(from.offset * elementBytes),
      toOffset(to.offset * elementBytes) {
  if (is_contained(from.sizes, 0))
    return;
  for (auto [size, fromStride, toStride] :
       zip_equal(from.sizes, from.strides, to.strides)) {
    if (size == 1)
      continue;
    Axis axis = {size, fromStride * elementBytes, toStride * elementBytes};
    if (!axes.empty() && axes.back().fromStride == size * axis.fromStride &&
        axes.back().toStride == size * axis.toStride)
      axis.size *= axes.pop_back_val().size;
    axes.push_back(axis);
  }
  while (axes.size() < 2)
    axes.insert(axes.begin(), {1, 0, 0});

  // A transposition reads along its rows and writes along its columns.
  auto isReadInOrder = [&](Axis axis) {
    return axis.fromStride == elementBytes;
  };
  if (auto *axis = find_if(axes, isReadInOrder); axis < axes.end() - 2)
    std::swap(*axis, axes.end()[-2]);
}

template <size_t Bytes>
void StridedCopy::copyPlane(Axis rows, Axis columns, const char *from,
                            char *to) {
  auto forEachRow = [&](auto copyRow) {
    for (int64_t row = 0; row < rows.size; ++row)
      copyRow(from + row * rows.fromStride, to + row * rows.toStride);
  };
  if (columns.toStride == Bytes && columns.fromStride == 0)
    return forEachRow([&](const char *source, char *target) {
      char element[Bytes];
      std::memcpy(element, source, Bytes);
      for (int64_t column = 0; column < columns.size; ++column)
        std::memcpy(target + column * Bytes, element, Bytes);
    });
  if (columns.toStride == Bytes && columns.fromStride == Bytes)
    return forEachRow([&](const char *source, char *target) {
      std::memcpy(target, source, columns.size * Bytes);
    });

  // Narrow strips keep the lines that are read in cache from row to row.
  constexpr int64_t stripColumns = 32;
  for (int64_t first = 0; first < columns.size; first += stripColumns) {
    int64_t last = std::min(first + stripColumns, columns.size);
    forEachRow([&](const char *source, char *target) {
      for (int64_t column = first; column < last; ++column)
        std::memcpy(target + column * columns.toStride,
                    source + column * columns.fromStride, Bytes);
    });
  }
}

void StridedCopy::copyAxes(ArrayRef<Axis> remaining, const char *from,
                           char *to) const {
  Axis outer = remaining.front();
  if (remaining.size() == 2)
    return (elementBytes == 4 ? copyPlane<4>
                              : copyPlane<8>)(outer, remaining[1], from, to);
  for (int64_t index = 0; index < outer.size; ++index)
    copyAxes(remaining.drop_front(), from + index * outer.fromStride,
             to + index * outer.toStride);
}

void StridedCopy::operator()(const void *from, void *to) const {
  if (!axes.empty())
    copyAxes(axes, static_cast<const char *>(from) + fromOffset,
             static_cast<char *>(to) + toOffset);
}

Expected<Kernel> prepareCopy(KernelSetup &setup, const Layout &layout,
                             ArrayRef<int64_t> shape, unsigned operand) {
  const Tensor &input = setup.operand(operand);
  if (Error error = declareResult(setup, input, shape))
    return error;
  if (is_contained(shape, 0))
    return [](KernelCall &) {};
  StridedCopy copy(input.getKind(), layout, Layout(layout.sizes));
  return [=](KernelCall &call) {
    copy(call.operand(operand).data(), call.result(0).data());
  };
}

} // namespace litefit

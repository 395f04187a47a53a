//===- Slice.cpp - Ops that read or replace a box of elements -------------===//

#include "Dialect/Ops/IndexingOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Interpreter/Kernels/Operands.h"
#include "Interpreter/Kernels/StridedCopy.h"

using llvm::Error;
using llvm::Expected;

namespace litefit {

static Expected<Kernel> prepareSlice(tfl::SliceOp, KernelSetup &setup) {
  ArrayRef<int64_t> whole = setup.operand(0).getShape();
  Expected<Shape> begin = readList(setup, 1, "beginning", whole.size());
  if (!begin)
    return begin.takeError();
  Expected<Shape> shape = readList(setup, 2, "size", whole.size());
  if (!shape)
    return shape.takeError();
  for (auto [first, size, limit] : llvm::zip_equal(*begin, *shape, whole)) {
    if (size == -1)
      size = limit - first;
    if (first < 0 || size < 0 || first + size > limit)
      return makeError("a slice of {0} at {1} does not lie within {2}",
                       formatShape(*shape), formatShape(*begin),
                       formatShape(whole));
  }
  return prepareCopy(setup, Layout(whole).slice(*begin, *shape), *shape);
}

namespace {
/// Applies the entries of a STRIDED_SLICE to the axes of its input in turn, as
/// NumPy applies those of a subscript.
class Subscript {
public:
  Subscript(tfl::StridedSliceOp op, ArrayRef<int64_t> inputShape)
      : layout(inputShape), op(op) {}

  Error apply(ArrayRef<int64_t> begin, ArrayRef<int64_t> end,
              ArrayRef<int64_t> steps);

  Layout layout;
  Shape resultShape;

private:
  static bool has(uint32_t mask, size_t entry) {
    return entry < 32 && (mask >> entry & 1);
  }
  void keepAxesUntil(int64_t limit) {
    for (; axis < limit; ++axis)
      resultShape.push_back(layout.sizes[axis]);
  }
  Error sliceAxis(size_t entry, int64_t begin, int64_t end, int64_t step);

  tfl::StridedSliceOp op;
  int64_t axis = 0;
};
} // namespace

Error Subscript::apply(ArrayRef<int64_t> begin, ArrayRef<int64_t> end,
                       ArrayRef<int64_t> steps) {
  int64_t rank = layout.sizes.size();
  auto takesAxis = [&](size_t entry) {
    return !has(op.getEllipsisMask() | op.getNewAxisMask(), entry);
  };
  int64_t axesWanted = llvm::count_if(llvm::seq(begin.size()), takesAxis);
  if (axesWanted > rank)
    return makeError("{0} indices are too many for shape {1}", axesWanted,
                     formatShape(layout.sizes));
  for (size_t entry : llvm::seq(begin.size())) {
    if (takesAxis(entry)) {
      if (Error error =
              sliceAxis(entry, begin[entry], end[entry], steps[entry]))
        return error;
      ++axis;
      --axesWanted;
    } else if (has(op.getEllipsisMask(), entry)) {
      keepAxesUntil(rank - axesWanted);
    } else {
      resultShape.push_back(1);
    }
  }
  keepAxesUntil(rank);
  return Error::success();
}

Error Subscript::sliceAxis(size_t entry, int64_t begin, int64_t end,
                           int64_t step) {
  if (step == 0)
    return makeError("the stride of axis {0} is 0", axis);
  int64_t size = layout.sizes[axis];
  // The first index in the direction of `step`, and the one past the last.
  int64_t start = step > 0 ? 0 : size - 1, stop = step > 0 ? size : -1;
  auto resolve = [&](int64_t index) {
    return std::clamp(index < 0 ? index + size : index, std::min(start, stop),
                      std::max(start, stop));
  };
  int64_t first = has(op.getBeginMask(), entry) ? start : resolve(begin);
  if (has(op.getShrinkAxisMask(), entry)) {
    if (first == stop)
      return makeError("index {0} is out of range for size {1}", begin, size);
    layout = layout.slice(axis, first, 1);
    return Error::success();
  }
  int64_t limit = has(op.getEndMask(), entry)
                      ? stop
                      : resolve(op.getOffset() ? first + end : end);
  int64_t count =
      std::max<int64_t>(llvm::divideCeilSigned(limit - first, step), 0);
  layout = layout.slice(axis, first, count, step);
  resultShape.push_back(count);
  return Error::success();
}

static Expected<Kernel> prepareStridedSlice(tfl::StridedSliceOp op,
                                            KernelSetup &setup) {
  Expected<Shape> begin = readList(setup, 1, "beginning");
  if (!begin)
    return begin.takeError();
  Expected<Shape> end = readList(setup, 2, "end", begin->size());
  if (!end)
    return end.takeError();
  Expected<Shape> steps = readList(setup, 3, "strides", begin->size());
  if (!steps)
    return steps.takeError();
  Subscript subscript(op, setup.operand(0).getShape());
  if (Error error = subscript.apply(*begin, *end, *steps))
    return error;
  return prepareCopy(setup, subscript.layout, subscript.resultShape);
}

static Expected<Kernel> prepareDynamicUpdateSlice(tfl::DynamicUpdateSliceOp,
                                                  KernelSetup &setup) {
  const Tensor &input = setup.operand(0), &update = setup.operand(1);
  if (!llvm::equal(update.getShape(), input.getShape(), std::less_equal()))
    return makeError("an update of {0} does not fit in {1}",
                     formatShape(update.getShape()),
                     formatShape(input.getShape()));
  if (Error error = requireSameKind(input, update))
    return error;
  if (Error error =
          requireShape(setup.operand(2), {input.getRank()}, "indices"))
    return error;
  if (Error error = requireIntegers(setup.operand(2).getKind(), "indices"))
    return error;
  if (Error error = declareResult(setup, input, input.getShape()))
    return error;

  Layout whole(input.getShape()), part(update.getShape());
  StridedCopy keep(input.getKind(), whole, whole);
  return [=](KernelCall &call) {
    const Tensor &result = call.result(0);
    Shape begin;
    for (auto [axis, size] : llvm::enumerate(part.sizes))
      begin.push_back(std::clamp<int64_t>(call.operand(2).getInt(axis), 0,
                                          whole.sizes[axis] - size));
    StridedCopy replace(result.getKind(), part, whole.slice(begin, part.sizes));
    keep(call.operand(0).data(), result.data());
    replace(call.operand(1).data(), result.data());
  };
}

void registerSliceKernels(KernelRegistry &registry) {
  registry.add(prepareSlice);
  registry.add(prepareStridedSlice);
  registry.add(prepareDynamicUpdateSlice);
}

} // namespace litefit

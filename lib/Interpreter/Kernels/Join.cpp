//===- Join.cpp - Ops that join tensors and split them along an axis ------===//

#include "Dialect/Ops/ShapeOps.h"
#include "Interpreter/Kernels/Operands.h"
#include "Interpreter/Kernels/StridedCopy.h"

#include <numeric>

using llvm::Error;
using llvm::Expected;

namespace litefit {

/// Where pieces of these `sizes` along `axis` lie in a tensor of `shape`.
static SmallVector<Layout, 2>
locatePieces(ArrayRef<int64_t> shape, int64_t axis, ArrayRef<int64_t> sizes) {
  SmallVector<Layout, 2> pieces;
  int64_t begin = 0;
  for (int64_t size : sizes) {
    pieces.push_back(Layout(shape).slice(axis, begin, size));
    begin += size;
  }
  return pieces;
}

static int64_t sum(ArrayRef<int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t(0));
}

/// Joins the operands along `axis`, which they have unless `isNewAxis`.
static Expected<Kernel> prepareJoin(KernelSetup &setup, int64_t signedAxis,
                                    bool isNewAxis) {
  const Tensor &first = setup.operand(0);
  if (!first)
    return makeError("there is nothing to join");
  Expected<int64_t> axis = resolveAxis(signedAxis, first.getRank() + isNewAxis);
  if (!axis)
    return axis.takeError();

  Shape shape(first.getShape()), sizes;
  for (unsigned index : llvm::seq(setup.getNumOperands())) {
    const Tensor &piece = setup.operand(index);
    if (!isNewAxis && piece.getRank() == first.getRank())
      shape[*axis] = piece.getDim(*axis);
    if (Error error = requireShape(piece, shape, "inputs"))
      return error;
    if (Error error = requireSameKind(first, piece))
      return error;
    sizes.push_back(isNewAxis ? 1 : shape[*axis]);
  }
  if (isNewAxis)
    shape.insert(shape.begin() + *axis, 0);
  shape[*axis] = sum(sizes);
  if (Error error = declareResult(setup, first, shape))
    return error;

  std::vector<StridedCopy> copies;
  for (const Layout &piece : locatePieces(shape, *axis, sizes))
    copies.emplace_back(first.getKind(), Layout(piece.sizes), piece);
  return [copies = std::move(copies)](KernelCall &call) {
    for (auto [index, copy] : llvm::enumerate(copies))
      copy(call.operand(index).data(), call.result(0).data());
  };
}

static Expected<Kernel> prepareConcatenation(tfl::ConcatenationOp op,
                                             KernelSetup &setup) {
  if (op.getFusedActivationFunction() != "NONE")
    return unsupported("the runtime refuses its fused activation");
  return prepareJoin(setup, op.getAxis(), /*isNewAxis=*/false);
}

static Expected<Kernel> preparePack(tfl::PackOp op, KernelSetup &setup) {
  return prepareJoin(setup, op.getAxis(), /*isNewAxis=*/true);
}

/// Cuts an operand into results of these `sizes` along `axis`.
static Expected<Kernel> prepareCut(KernelSetup &setup, unsigned operand,
                                   int64_t axis, ArrayRef<int64_t> sizes,
                                   bool dropAxis = false) {
  const Tensor &input = setup.operand(operand);
  if (sum(sizes) != input.getDim(axis) ||
      llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    return makeError("axis {0} of shape {1} does not split into sizes {2}",
                     axis, formatShape(input.getShape()), formatShape(sizes));
  std::vector<StridedCopy> copies;
  for (const Layout &piece : locatePieces(input.getShape(), axis, sizes)) {
    Shape shape = piece.sizes;
    if (dropAxis)
      shape.erase(shape.begin() + axis);
    if (Error error = declareResult(setup, input, shape, copies.size()))
      return error;
    copies.emplace_back(input.getKind(), piece, Layout(piece.sizes));
  }
  return [operand, copies = std::move(copies)](KernelCall &call) {
    for (auto [index, copy] : llvm::enumerate(copies))
      copy(call.operand(operand).data(), call.result(index).data());
  };
}

static Expected<Kernel> prepareUnpack(tfl::UnpackOp op, KernelSetup &setup) {
  Expected<int64_t> axis =
      resolveAxis(op.getAxis(), setup.operand(0).getRank());
  if (!axis)
    return axis.takeError();
  return prepareCut(setup, 0, *axis, Shape(setup.getNumResults(), 1),
                    /*dropAxis=*/true);
}

static Expected<Kernel> prepareSplit(tfl::SplitOp, KernelSetup &setup) {
  const Tensor &input = setup.operand(1);
  Expected<int64_t> axis = readAxis(setup, 0, input.getRank());
  if (!axis)
    return axis.takeError();
  unsigned count = setup.getNumResults();
  return prepareCut(setup, 1, *axis,
                    Shape(count, input.getDim(*axis) / std::max(count, 1u)));
}

static Expected<Kernel> prepareSplitV(tfl::SplitVOp, KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  Expected<Shape> sizes = readList(setup, 1, "sizes", setup.getNumResults());
  if (!sizes)
    return sizes.takeError();
  Expected<int64_t> axis = readAxis(setup, 2, input.getRank());
  if (!axis)
    return axis.takeError();
  if (int64_t *rest = llvm::find(*sizes, -1); rest != sizes->end())
    *rest += input.getDim(*axis) - sum(*sizes);
  return prepareCut(setup, 0, *axis, *sizes);
}

void registerJoinKernels(KernelRegistry &registry) {
  registry.add(prepareConcatenation);
  registry.add(preparePack);
  registry.add(prepareUnpack);
  registry.add(prepareSplit);
  registry.add(prepareSplitV);
}

} // namespace litefit

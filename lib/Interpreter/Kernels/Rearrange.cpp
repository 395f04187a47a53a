//===- Rearrange.cpp - Ops that permute and repeat elements ---------------===//

#include "Dialect/Ops/ShapeOps.h"
#include "Interpreter/Kernels/Operands.h"
#include "Interpreter/Kernels/StridedCopy.h"

using llvm::Error;
using llvm::Expected;

namespace litefit {

static Expected<Kernel> prepareTranspose(tfl::TransposeOp, KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  int64_t rank = input.getRank();
  Expected<Shape> order = readList(setup, 1, "permutation", rank);
  if (!order)
    return order.takeError();
  Expected<SmallVector<bool>> named = markAxes(*order, rank);
  if (!named)
    return named.takeError();
  if (llvm::is_contained(*named, false))
    return makeError("{0} is not a permutation", formatShape(*order));
  for (int64_t &axis : *order)
    axis = (axis + rank) % rank;
  Layout layout = Layout(input.getShape()).permute(*order);
  return prepareCopy(setup, layout, layout.sizes);
}

static Expected<Kernel> prepareReverse(tfl::ReverseV2Op, KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  Expected<Shape> axes = readList(setup, 1, "axes");
  if (!axes)
    return axes.takeError();
  Expected<SmallVector<bool>> reversed = markAxes(*axes, input.getRank());
  if (!reversed)
    return reversed.takeError();
  Layout layout(input.getShape());
  for (auto [axis, size] : llvm::enumerate(input.getShape()))
    if ((*reversed)[axis])
      layout = layout.slice(axis, size - 1, size, -1);
  return prepareCopy(setup, layout, layout.sizes);
}

static Expected<Kernel> prepareTile(tfl::TileOp, KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  Expected<Shape> multiples = readList(setup, 1, "multiples", input.getRank());
  if (!multiples)
    return multiples.takeError();
  Layout source(input.getShape()), tiled({});
  Shape shape;
  for (auto [multiple, size, stride] :
       llvm::zip_equal(*multiples, source.sizes, source.strides)) {
    tiled.sizes.append({multiple, size});
    tiled.strides.append({0, stride});
    shape.push_back(multiple * size);
  }
  return prepareCopy(setup, tiled, shape);
}

static Expected<Kernel> prepareBroadcastTo(tfl::BroadcastToOp,
                                           KernelSetup &setup) {
  Expected<Shape> shape = readList(setup, 1, "shape");
  if (!shape)
    return shape.takeError();
  Layout source(setup.operand(0).getShape()), layout = Layout::repeat(*shape);
  auto mismatch = [&] {
    return makeError("shape {0} does not broadcast to {1}",
                     formatShape(source.sizes), formatShape(*shape));
  };
  int64_t added = std::ssize(*shape) - std::ssize(source.sizes);
  if (added < 0)
    return mismatch();
  for (auto [axis, size] : llvm::enumerate(source.sizes)) {
    if (size == (*shape)[added + axis])
      layout.strides[added + axis] = source.strides[axis];
    else if (size != 1)
      return mismatch();
  }
  return prepareCopy(setup, layout, *shape);
}

static Expected<Kernel> prepareFill(tfl::FillOp, KernelSetup &setup) {
  Expected<Shape> shape = readList(setup, 0, "shape");
  if (!shape)
    return shape.takeError();
  if (Error error = requireRank(setup.operand(1), 0, "value"))
    return error;
  return prepareCopy(setup, Layout::repeat(*shape), *shape, /*operand=*/1);
}

/// Both ops below swap the middle axes of a six-dimensional view.
static constexpr int64_t blockOrder[] = {0, 1, 3, 2, 4, 5};

static Expected<Kernel> prepareDepthToSpace(tfl::DepthToSpaceOp op,
                                            KernelSetup &setup) {
  if (Error error = requireRank(setup.operand(0), 4, "input"))
    return error;
  ArrayRef<int64_t> in = setup.operand(0).getShape();
  int64_t block = op.getBlockSize(), depth = in[3] / (block * block);
  if (depth == 0 || in[3] % (block * block))
    return makeError("{0} channels do not make blocks of {1} by {1}", in[3],
                     block);
  Layout blocks({in[0], in[1], in[2], block, block, depth});
  return prepareCopy(setup, blocks.permute(blockOrder),
                     {in[0], in[1] * block, in[2] * block, depth});
}

static Expected<Kernel> prepareSpaceToDepth(tfl::SpaceToDepthOp op,
                                            KernelSetup &setup) {
  if (Error error = requireRank(setup.operand(0), 4, "input"))
    return error;
  ArrayRef<int64_t> in = setup.operand(0).getShape();
  int64_t block = op.getBlockSize();
  int64_t rows = in[1] / block, columns = in[2] / block;
  if (rows == 0 || columns == 0 || in[1] % block || in[2] % block)
    return makeError("shape {0} does not divide into blocks of {1} by {1}",
                     formatShape(in), block);
  Layout blocks({in[0], rows, block, columns, block, in[3]});
  return prepareCopy(setup, blocks.permute(blockOrder),
                     {in[0], rows, columns, block * block * in[3]});
}

void registerRearrangeKernels(KernelRegistry &registry) {
  registry.add(prepareTranspose);
  registry.add(prepareReverse);
  registry.add(prepareTile);
  registry.add(prepareBroadcastTo);
  registry.add(prepareFill);
  registry.add(prepareDepthToSpace);
  registry.add(prepareSpaceToDepth);
}

} // namespace litefit

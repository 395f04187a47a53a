//===- Reshape.cpp - Ops that change or report a shape alone --------------===//

#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Interpreter/Kernels/Broadcast.h"
#include "Interpreter/Kernels/Operands.h"

using llvm::Error;
using llvm::Expected;

namespace litefit {

static Expected<Kernel> prepareView(KernelSetup &setup,
                                    ArrayRef<int64_t> shape) {
  setup.setResultShape(0, shape);
  return Kernel();
}

static Expected<Shape> readNewShape(tfl::ReshapeOp op, KernelSetup &setup) {
  const Tensor &operand = setup.operand(1);
  if (operand.getKind() == ElementKind::I32 && operand.getRank() == 1)
    return readList(setup, 1, "shape");
  Shape shape(op.getNewShape().value_or(ArrayRef<int32_t>()));
  // Old converters wrote [0] for a scalar.
  return shape == Shape{0} ? Shape() : shape;
}

static Expected<Kernel> prepareReshape(tfl::ReshapeOp op, KernelSetup &setup) {
  Expected<Shape> shape = readNewShape(op, setup);
  if (!shape)
    return shape.takeError();
  int64_t *unknown = llvm::find(*shape, -1);
  if (unknown == shape->end())
    return prepareView(setup, *shape);

  const Tensor &input = setup.operand(0);
  *unknown = 1;
  if (Error error = checkShape(input.getKind(), *shape))
    return error;
  // Where both shapes have a 0, the other dimensions decide.
  auto countWithoutZeros = [](Shape sizes) {
    llvm::erase(sizes, 0);
    return countElements(sizes);
  };
  int64_t known = countElements(*shape);
  *unknown = known ? input.size() / known
                   : countWithoutZeros(Shape(input.getShape())) /
                         countWithoutZeros(*shape);
  return prepareView(setup, *shape);
}

static Expected<Kernel> prepareSqueeze(tfl::SqueezeOp op, KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  Shape axes(op.getSqueezeDims().value_or(ArrayRef<int32_t>()));
  Expected<SmallVector<bool>> named = markAxes(axes, input.getRank());
  if (!named)
    return named.takeError();
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(input.getShape())) {
    if ((*named)[axis] && size != 1)
      return makeError("axis {0} of shape {1} is not of size 1", axis,
                       formatShape(input.getShape()));
    if (axes.empty() ? size != 1 : !(*named)[axis])
      shape.push_back(size);
  }
  return prepareView(setup, shape);
}

static Expected<Kernel> prepareExpandDims(tfl::ExpandDimsOp,
                                          KernelSetup &setup) {
  Shape shape(setup.operand(0).getShape());
  Expected<int64_t> axis = readAxis(setup, 1, shape.size() + 1);
  if (!axis)
    return axis.takeError();
  shape.insert(shape.begin() + *axis, 1);
  return prepareView(setup, shape);
}

/// A sparse constant is expanded as it is loaded.
static Expected<Kernel> prepareDensify(tfl::DensifyOp, KernelSetup &setup) {
  return prepareView(setup, setup.operand(0).getShape());
}

/// The kernel whose result, of `shape`, is known to be `values`.
static Expected<Kernel> prepareInts(KernelSetup &setup, ArrayRef<int64_t> shape,
                                    ArrayRef<int64_t> values) {
  if (Error error = requireIntegers(setup.getResultKind(0), "result"))
    return error;
  setup.setResultShape(0, shape);
  return [values = Shape(values)](KernelCall &call) {
    for (auto [index, value] : llvm::enumerate(values))
      setInt(call.result(0), index, value);
  };
}

static Expected<Kernel> prepareShape(tfl::ShapeOp, KernelSetup &setup) {
  const Tensor &input = setup.operand(0);
  return prepareInts(setup, {input.getRank()}, input.getShape());
}

static Expected<Kernel> prepareRank(tfl::RankOp, KernelSetup &setup) {
  return prepareInts(setup, {}, {setup.operand(0).getRank()});
}

static Expected<Kernel> prepareBroadcastArgs(tfl::BroadcastArgsOp,
                                             KernelSetup &setup) {
  Expected<Shape> lhs = readList(setup, 0, "first shape");
  if (!lhs)
    return lhs.takeError();
  Expected<Shape> rhs = readList(setup, 1, "second shape");
  if (!rhs)
    return rhs.takeError();
  for (const Shape &shape : {*lhs, *rhs})
    if (Error error = checkShape(ElementKind::I32, shape))
      return error;
  Expected<Broadcast> broadcast = Broadcast::create({*lhs, *rhs});
  if (!broadcast)
    return broadcast.takeError();
  ArrayRef<int64_t> shape = broadcast->getResultShape();
  return prepareInts(setup, {std::ssize(shape)}, shape);
}

void registerReshapeKernels(KernelRegistry &registry) {
  registry.add(prepareReshape, {.isView = true, .requiredOperands = 1});
  registry.add(prepareSqueeze, {.isView = true});
  registry.add(prepareExpandDims, {.isView = true});
  registry.add(prepareDensify, {.isView = true});
  registry.add(prepareShape);
  registry.add(prepareRank);
  registry.add(prepareBroadcastArgs);
}

} // namespace litefit

//===- Pooling.cpp - Means and pools in smaller steps ---------------------===//

#include "Dialect/Constants.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ReductionOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Quantized.h"
#include "Place/Rewrites/Rewrites.h"

#include <cmath>
#include <numeric>

using namespace litefit;
using namespace litefit::place;

namespace {

/// A pool along the height or the width.
struct Window {
  int64_t size, stride = 1;
};

/// The options of a pool, or of one step that replaces it.
struct Pool {
  std::array<Window, 2> windows;
  bool isSame = false;
  StringRef fused = "NONE";

  int64_t getOutputSize(Value input, unsigned axis) const {
    auto [size, stride] = windows[axis];
    int64_t starts = getShape(input)[axis + 1] - (isSame ? 0 : size - 1);
    return starts > 0 ? llvm::divideCeil(starts, stride) : 0;
  }
  /// Before and after the input, together.
  int64_t getPadding(Value input, unsigned axis) const {
    auto [size, stride] = windows[axis];
    int64_t covered = (getOutputSize(input, axis) - 1) * stride + size;
    return std::max<int64_t>(covered - getShape(input)[axis + 1], 0);
  }
  RankedTensorType getResultType(Value input) const {
    return withShape(input, {getShape(input)[0], getOutputSize(input, 0),
                             getOutputSize(input, 1), getShape(input)[3]});
  }
  SmallVector<NamedAttribute> getOptions(MLIRContext *context,
                                         Emitter &emit) const {
    return {emit.option("filter_height", windows[0].size),
            emit.option("filter_width", windows[1].size),
            emit.option("stride_h", windows[0].stride),
            emit.option("stride_w", windows[1].stride),
            emit.activation(fused),
            {"padding", StringAttr::get(context, isSame ? "SAME" : "VALID")}};
  }
  /// Builds a pool of the kind that is being replaced.
  Value apply(Value input, Emitter &emit) const {
    return emit
        .recreate(getResultType(input), input,
                  getOptions(input.getContext(), emit))
        ->getResult(0);
  }
};

} // namespace

//===----------------------------------------------------------------------===//
// Means
//===----------------------------------------------------------------------===//

static bool keepsElementType(Operation *op) {
  return getElementTypeOrSelf(op->getOperand(0)) ==
         getElementTypeOrSelf(op->getResult(0));
}

/// The reduced axes of a mean of real numbers whose result has the right size.
static std::optional<SmallVector<bool>> matchMean(Operation *op) {
  auto mean = dyn_cast<tfl::MeanOp>(op);
  if (!mean || !(tfl::isFloat32(mean) || tfl::getUniformType(mean)))
    return std::nullopt;
  auto isReduced = getReducedAxes(op);
  if (!isReduced)
    return std::nullopt;
  int64_t length = 1;
  for (auto [size, reduced] :
       llvm::zip(getShape(mean.getInput()), *isReduced)) {
    if (reduced && ShapedType::isDynamic(size))
      return std::nullopt;
    length *= reduced ? size : 1;
  }
  bool isSound = mean.getType().hasStaticShape() ==
                     mean.getInput().getType().hasStaticShape() &&
                 countElements(mean) * length == countElements(mean.getInput());
  return isSound ? isReduced : std::nullopt;
}

Replacement place::meanToAveragePool(Operation *op, Emitter &emit) {
  if (matchMean(op) != SmallVector<bool>{false, true, true, false} ||
      !keepsElementType(op))
    return {};
  Value input = op->getOperand(0);
  Pool whole{{Window{getShape(input)[1]}, Window{getShape(input)[2]}}};
  Value pooled = emit.create<tfl::AveragePool2DOp>(
      whole.getResultType(input), input,
      whole.getOptions(op->getContext(), emit));
  return {emit.reshape(pooled, getShape(op->getResult(0)))};
}

Replacement place::meanThenRequantize(Operation *op, Emitter &emit) {
  auto mean = dyn_cast<tfl::MeanOp>(op);
  if (!mean || keepsElementType(op) || !tfl::getUniformType(mean) ||
      !tfl::getUniformType(mean.getInput()))
    return {};
  Operation *atInputScale = emit.recreate(
      withShape(mean.getInput(), getShape(mean)), op->getOperands());
  return {
      emit.create<tfl::QuantizeOp>(mean.getType(), atInputScale->getResults())};
}

/// `input` as [batch, outer, length, inner], whose batch is 1 unless dynamic.
static Value viewAround(Value input, int64_t length, int64_t inner,
                        Emitter &emit) {
  int64_t batch = getShape(input).front();
  return emit.reshape(input,
                      {ShapedType::isDynamic(batch) ? batch : 1,
                       countElements(input) / length / inner, length, inner});
}

/// The means of that view along `length`.
static Value averageMiddle(Value input, int64_t length, int64_t inner,
                           Type element, Emitter &emit) {
  Value view = viewAround(input, length, inner, emit);
  Shape shape(getShape(view));
  shape[2] = 1;
  return emit.create<tfl::MeanOp>(
      RankedTensorType::get(shape, element), {view, emit.ints(2)},
      {{"keep_dims", BoolAttr::get(input.getContext(), true)}});
}

/// The same as a mean of means, each over about the square root of `length`.
static Value averageMiddleTwice(Value input, int64_t length, int64_t inner,
                                Type element, Emitter &emit) {
  int64_t root = std::sqrt(length), first = root;
  while (length % first)
    --first;
  if (first < std::max<int64_t>(2, root / 16))
    first = std::max<int64_t>(2, root);
  int64_t second = llvm::divideCeil(length, first);

  // A length without such factors is padded with zeros, and the mean scaled up.
  int64_t added = first * second - length;
  if (added)
    input = emit.pad(viewAround(input, length, inner, emit),
                     {0, 0, 0, 0, 0, added, 0, 0});
  Value partial =
      averageMiddle(input, first, inner, getElementTypeOrSelf(input), emit);
  Value mean = averageMiddle(partial, second, inner, element, emit);
  if (!added)
    return mean;
  return emit.mul(mean.getType(), mean,
                  emit.real(mean, float(length + added) / length));
}

Replacement place::splitMean(Operation *op, Emitter &emit) {
  // No accelerator is known to refuse a mean for a length below this.
  constexpr int64_t kShortLength = 256;
  auto isReduced = matchMean(op);
  if (!isReduced || !llvm::is_contained(*isReduced, true))
    return {};

  // Each run of neighbouring reduced axes is one step, or two, last run first.
  Value value = op->getOperand(0);
  ArrayRef<int64_t> shape = getShape(value);
  int64_t firstReduced = llvm::find(*isReduced, true) - isReduced->begin();
  int64_t inner = 1, length = 1;
  for (int64_t axis = shape.size() - 1; axis >= firstReduced; --axis) {
    ((*isReduced)[axis] ? length : inner) *= shape[axis];
    if (!(*isReduced)[axis] || (axis > 0 && (*isReduced)[axis - 1]))
      continue;
    Type element =
        getElementTypeOrSelf(axis == firstReduced ? op->getResult(0) : value);
    bool isOneStepAlready = shape.size() == kImageRank && shape[0] <= 1 &&
                            firstReduced == 2 && shape[2] == length &&
                            shape[3] == inner;
    value = length > kShortLength || (isOneStepAlready && length > 3)
                ? averageMiddleTwice(value, length, inner, element, emit)
                : averageMiddle(value, length, inner, element, emit);
    length = 1;
  }
  return {emit.reshape(value, getShape(op->getResult(0)))};
}

//===----------------------------------------------------------------------===//
// Pools
//===----------------------------------------------------------------------===//

template <typename PoolOp>
static Pool readPool(PoolOp op) {
  return {{Window{op.getFilterHeight(), op.getStrideH()},
           Window{op.getFilterWidth(), op.getStrideW()}},
          op.getPadding() == "SAME",
          op.getFusedActivationFunction()};
}

/// A window that moves by whole tiles is a pool of the tiles' results.
static Value poolTilesFirst(Value input, Pool pool, Emitter &emit) {
  Pool tiles{{Window{1}, Window{1}}};
  for (auto [window, tile] : llvm::zip(pool.windows, tiles.windows)) {
    int64_t common = std::gcd(window.size, window.stride);
    int64_t factor = common % 3 == 0 ? 3 : common % 2 == 0 ? 2 : 1;
    tile = {factor, factor};
    window = {window.size / factor, window.stride / factor};
  }
  if (tiles.windows[0].size * tiles.windows[1].size == 1)
    return nullptr;
  return pool.apply(tiles.apply(input, emit), emit);
}

/// Pools at every position, and keeps those that the strides would visit.
static Value poolThenSubsample(Value input, const Pool &pool, Emitter &emit) {
  Pool dense = pool;
  Shape begin(kImageRank), strides(kImageRank, 1);
  for (unsigned axis : {0, 1}) {
    strides[axis + 1] = std::exchange(dense.windows[axis].stride, 1);
    begin[axis + 1] =
        dense.getPadding(input, axis) / 2 - pool.getPadding(input, axis) / 2;
  }
  Value everywhere = dense.apply(input, emit);
  Shape end(getShape(everywhere));
  // The mask takes the whole batch, which may be dynamic.
  end[0] = 0;
  return emit.create<tfl::StridedSliceOp>(
      pool.getResultType(input),
      {everywhere, emit.ints(begin), emit.ints(end), emit.ints(strides)},
      emit.option("end_mask", 1));
}

/// A maximum of overlapping maxima. An odd first window stays centred.
static Value maximumTwice(Value input, Pool pool, Emitter &emit) {
  Pool first{{}, pool.isSame};
  for (auto [window, half] : llvm::zip(pool.windows, first.windows)) {
    half = {window.size / 2 | 1};
    window.size -= half.size - 1;
  }
  if (first.windows[0].size * first.windows[1].size == 1)
    return nullptr;
  return pool.apply(first.apply(input, emit), emit);
}

/// Averages over explicit zeros, then undoes their share at the borders.
static Value averageWithZeros(Value input, const Pool &pool, Emitter &emit) {
  Shape amounts(2 * kImageRank);
  std::array<std::vector<float>, 2> factors;
  for (unsigned axis : {0, 1}) {
    auto [size, stride] = pool.windows[axis];
    int64_t padding = pool.getPadding(input, axis);
    amounts[2 * axis + 2] = padding / 2;
    amounts[2 * axis + 3] = padding - padding / 2;
    for (int64_t index : llvm::seq(pool.getOutputSize(input, axis))) {
      int64_t start = index * stride - padding / 2;
      int64_t end = std::min(start + size, getShape(input)[axis + 1]);
      factors[axis].push_back(float(size) /
                              (end - std::max<int64_t>(start, 0)));
    }
  }
  std::vector<float> grid;
  for (float row : factors[0])
    for (float column : factors[1])
      grid.push_back(row * column);

  Value average = Pool{pool.windows}.apply(emit.pad(input, amounts), emit);
  Shape gridShape = {1, getShape(average)[1], getShape(average)[2], 1};
  return emit.mul(average.getType(), average,
                  emit.reals(average, grid, gridShape), pool.fused);
}

/// Takes one step towards smaller windows and strides. The caller repeats it on
/// the new pools for as long as they are too large.
static Value shrinkPool(Value input, Pool pool, bool isMaximum, Emitter &emit) {
  constexpr int64_t kLargestGrid = 1 << 20;
  bool isPadded = pool.getPadding(input, 0) + pool.getPadding(input, 1) > 0;
  if (pool.isSame && !isPadded)
    return Pool{pool.windows, /*isSame=*/false, pool.fused}.apply(input, emit);
  if (isPadded && !isMaximum) {
    int64_t grid = pool.getOutputSize(input, 0) * pool.getOutputSize(input, 1);
    return grid <= kLargestGrid ? averageWithZeros(input, pool, emit) : nullptr;
  }

  if (!isPadded) {
    // A window that is placed only once may be given any stride.
    Pool tiled = pool;
    for (unsigned axis : {0, 1})
      if (pool.getOutputSize(input, axis) == 1)
        tiled.windows[axis].stride = pool.windows[axis].size;
    if (Value result = poolTilesFirst(input, tiled, emit))
      return result;
  }
  if (pool.windows[0].stride * pool.windows[1].stride > 1)
    return poolThenSubsample(input, pool, emit);
  if (isMaximum)
    return maximumTwice(input, pool, emit);

  auto [height, width] = pool.windows;
  if (getShape(input).slice(1, 2) != ArrayRef{height.size, width.size} ||
      pool.fused != "NONE")
    return nullptr;
  return emit.create<tfl::MeanOp>(
      pool.getResultType(input), {input, emit.ints({1, 2})},
      {{"keep_dims", BoolAttr::get(input.getContext(), true)}});
}

Replacement place::splitPool(Operation *op, Emitter &emit) {
  auto maximum = dyn_cast<tfl::MaxPool2DOp>(op);
  auto average = dyn_cast<tfl::AveragePool2DOp>(op);
  if (!maximum && !average)
    return {};
  Pool pool = maximum ? readPool(maximum) : readPool(average);
  Value input = op->getOperand(0);
  if (getRank(input) != kImageRank ||
      !(tfl::isFloat32(input) || tfl::getUniformType(input)) ||
      pool.getResultType(input) != op->getResult(0).getType())
    return {};
  if (Value result = shrinkPool(input, pool, bool(maximum), emit))
    return {result};
  return {};
}

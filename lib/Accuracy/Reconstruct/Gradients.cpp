//===- Gradients.cpp - Back-propagation through ops without weights -------===//
//
// Most ops need no rule of their own. The slope of a pointwise op is measured
// with its kernel, and an op that moves data is run on its elements' indices.
//
//===----------------------------------------------------------------------===//

#include "Accuracy/Reconstruct/Gradients.h"

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ReductionOps.h"
#include "Interpreter/Kernels/Broadcast.h"
#include "Interpreter/Kernels/Slide.h"
#include "Interpreter/Numerics/Matmul.h"
#include "Support/Error.h"

#include <numeric>

using namespace litefit;
using llvm::Error;
using llvm::Expected;

Expected<Tensor> litefit::makeZeros(ArrayRef<int64_t> shape) {
  Expected<Tensor> zeros = Tensor::allocate(ElementKind::F32, shape);
  if (zeros)
    llvm::fill(zeros->floats(), 0.0f);
  return zeros;
}

static Tensor viewAs(const Tensor &tensor, ArrayRef<int64_t> shape) {
  return Tensor::view(ElementKind::F32, shape, tensor.data());
}

/// sum += a * b, where any of the three may be broadcast.
static Error addProducts(const Tensor &a, const Tensor &b, const Tensor &sum) {
  Expected<Broadcast> all =
      Broadcast::create({a.getShape(), b.getShape(), sum.getShape()});
  if (!all)
    return all.takeError();
  int64_t columns = all->getColumns(), aStride = all->getColumnStride(0),
          bStride = all->getColumnStride(1),
          sumStride = all->getColumnStride(2);
  all->forEachBlock([&](int64_t, ArrayRef<int64_t> firsts) {
    for (int64_t row = 0; row < all->getRows(); ++row) {
      auto locate = [&](const Tensor &tensor, unsigned number) {
        return tensor.data<float>() + firsts[number] +
               row * all->getRowStride(number);
      };
      float *x = locate(a, 0), *y = locate(b, 1), *to = locate(sum, 2);
      if (aStride && bStride && sumStride)
        for (int64_t i = 0; i < columns; ++i)
          to[i] += x[i] * y[i];
      else if (aStride && sumStride)
        for (int64_t i = 0; i < columns; ++i)
          to[i] += x[i] * *y;
      else
        for (int64_t i = 0; i < columns; ++i)
          to[i * sumStride] += x[i * aStride] * y[i * bStride];
    }
  });
  return Error::success();
}

static Error addMultiple(const Tensor &a, float factor, const Tensor &sum) {
  return addProducts(a, Tensor::view(ElementKind::F32, {}, &factor), sum);
}

static Expected<Tensor> runWith(const BackwardStep &step, unsigned number,
                                const Tensor &operand) {
  SmallVector<Tensor> operands(step.operands);
  operands[number] = operand;
  auto results = step.runner.run(operands);
  if (!results)
    return results.takeError();
  return (*results)[step.result];
}

static Error addMeasuredSlope(const BackwardStep &step, unsigned number,
                              const Tensor &sum) {
  const Tensor &x = step.operands[number];
  float size = 0;
#pragma clang loop vectorize(enable)
  for (float value : x.floats())
    size += std::abs(value);
  // Small beside the usual value, and large beside a float's rounding.
  float shift = std::max(1e-3f * size / x.size(), 1e-20f);
  Tensor shifted, after, before;
  if (Error error = x.clone().moveInto(shifted))
    return error;
  for (float &value : shifted.floats())
    value += shift;
  if (Error error = runWith(step, number, shifted).moveInto(after))
    return error;
  if (Error error = runWith(step, number, x).moveInto(before))
    return error;
  float *slopes = after.data<float>();
  for (int64_t i = 0; i < after.size(); ++i)
    slopes[i] = (slopes[i] - before.data<float>()[i]) / shift;
  return addProducts(step.gradient, after, sum);
}

static Error addMoved(const BackwardStep &step, unsigned number,
                      const Tensor &sum) {
  // A float holds the indices up to this exactly.
  if (sum.size() >= 1 << 24)
    return makeError("too many elements to follow");
  Tensor indices, moved, others;
  if (Error error = makeZeros(sum.getShape()).moveInto(indices))
    return error;
  if (Error error = runWith(step, number, indices).moveInto(others))
    return error;
  for (int32_t i = 0; i < indices.size(); ++i)
    indices.data<float>()[i] = i + 1;
  if (Error error = runWith(step, number, indices).moveInto(moved))
    return error;
  for (auto [index, other, gradient] :
       llvm::zip(moved.floats(), others.floats(), step.gradient.floats()))
    if (other == 0 && index >= 1 && index <= sum.size())
      sum.data<float>()[int64_t(index) - 1] += gradient;
  return Error::success();
}

static Error addSpread(const BackwardStep &step, const Tensor &sum) {
  Shape kept(sum.getShape());
  const Tensor &axes = step.operands[1];
  for (int64_t i = 0; i < axes.size() && !kept.empty(); ++i)
    kept[(axes.getInt(i) + sum.getRank()) % sum.getRank()] = 1;
  float share = float(step.gradient.size()) / sum.size();
  return addMultiple(viewAs(step.gradient, kept),
                     isa<tfl::MeanOp>(step.op) ? share : 1, sum);
}

template <typename PoolOp>
static Error addPooled(PoolOp pool, const BackwardStep &step,
                       const Tensor &sum) {
  Tensor pooled;
  if (Error error = runWith(step, 0, step.operands[0]).moveInto(pooled))
    return error;
  WindowAxis height = slide(pool.getPadding(), sum.getDim(1),
                            pool.getFilterHeight(), pool.getStrideH()),
             width = slide(pool.getPadding(), sum.getDim(2),
                           pool.getFilterWidth(), pool.getStrideW());
  auto getWindow = [](const WindowAxis &axis, int64_t output) {
    int64_t first = output * axis.stride - axis.padding;
    return llvm::seq(std::max<int64_t>(first, 0),
                     std::min(first + axis.size, axis.input));
  };
  int64_t channels = sum.getDim(3);
  for (int64_t position : llvm::seq(pooled.size() / channels)) {
    int64_t line = position / width.output, image = line / height.output;
    auto rows = getWindow(height, line % height.output),
         columns = getWindow(width, position % width.output);
    const float *result = pooled.data<float>() + position * channels,
                *gradient = step.gradient.data<float>() + position * channels;
    float share = 1.0f / (rows.size() * columns.size());
    for (int64_t row : rows) {
      for (int64_t column : columns) {
        int64_t first =
            ((image * height.input + row) * width.input + column) * channels;
        const float *input = step.operands[0].data<float>() + first;
        float *to = sum.data<float>() + first;
        for (int64_t i = 0; i < channels; ++i)
          to[i] += gradient[i] * (std::is_same_v<PoolOp, tfl::MaxPool2DOp>
                                      ? input[i] == result[i]
                                      : share);
      }
    }
  }
  return Error::success();
}

static Error addSoftmax(float beta, const BackwardStep &step,
                        const Tensor &sum) {
  Tensor result;
  if (Error error = runWith(step, 0, step.operands[0]).moveInto(result))
    return error;
  int64_t columns = sum.getShape().back();
  for (int64_t first = 0; first < sum.size(); first += columns) {
    const float *shares = result.data<float>() + first,
                *gradient = step.gradient.data<float>() + first;
    float mean = std::inner_product(shares, shares + columns, gradient, 0.0f);
    for (int64_t i = 0; i < columns; ++i)
      sum.data<float>()[first + i] += beta * shares[i] * (gradient[i] - mean);
  }
  return Error::success();
}

static Error addMatmul(tfl::BatchMatMulOp op, const BackwardStep &step,
                       unsigned number, const Tensor &sum) {
  const Tensor &other = step.operands[1 - number], &gradient = step.gradient;
  Expected<Broadcast> batches = Broadcast::create(
      {sum.getShape().drop_back(2), other.getShape().drop_back(2)});
  if (!batches)
    return batches.takeError();
  auto getMatrix = [](const Tensor &tensor, int64_t index) {
    return tensor.data<float>() +
           index * countElements(tensor.getShape().take_back(2));
  };
  bool isLhs = number == 0;
  bool flipsOwn = isLhs ? op.getAdjX() : op.getAdjY(),
       flipsOther = isLhs ? op.getAdjY() : op.getAdjX();
  // dA = G B' and dB = A' G. Of a transposed operand, the transpose of that.
  bool gradientLeads = isLhs != flipsOwn;
  flipsOther = flipsOther == flipsOwn;
  Matmul product = {.m = sum.getShape().end()[-2],
                    .n = sum.getShape().back(),
                    .k = gradient.getShape().end()[isLhs ? -1 : -2],
                    .transposeA = gradientLeads ? flipsOwn : flipsOther,
                    .transposeB = gradientLeads ? flipsOther : flipsOwn,
                    .accumulate = true};
  batches->forEachElement([&](int64_t batch, ArrayRef<int64_t> indices) {
    const float *a = getMatrix(gradient, batch),
                *b = getMatrix(other, indices[1]);
    if (!gradientLeads)
      std::swap(a, b);
    multiply(product, a, b, getMatrix(sum, indices[0]));
  });
  return Error::success();
}

static bool keepsElements(Operation *op) {
  return isa<tfl::QuantizeOp, tfl::DequantizeOp>(op) ||
         tfl::getSpec(op)->flow == tfl::DataFlow::Reshaping;
}

bool litefit::hasGradient(Operation *op) {
  const tfl::OpSpec *spec = tfl::getSpec(op);
  return spec &&
         (keepsElements(op) || spec->flow == tfl::DataFlow::Pointwise ||
          spec->flow == tfl::DataFlow::Moving ||
          isa<tfl::MeanOp, tfl::SumOp, tfl::AveragePool2DOp, tfl::MaxPool2DOp,
              tfl::SoftmaxOp, tfl::BatchMatMulOp>(op));
}

Error litefit::addGradient(const BackwardStep &step, unsigned number,
                           const Tensor &sum) {
  Operation *op = step.op;
  if (sum.size() == 0 || step.gradient.size() == 0)
    return Error::success();
  if (keepsElements(op))
    return addMultiple(viewAs(step.gradient, sum.getShape()), 1, sum);
  if (isa<tfl::AddOp, tfl::SubOp>(op))
    return addMultiple(step.gradient,
                       isa<tfl::SubOp>(op) && number == 1 ? -1 : 1, sum);
  if (isa<tfl::MulOp>(op))
    return addProducts(step.gradient, step.operands[1 - number], sum);
  if (isa<tfl::MeanOp, tfl::SumOp>(op))
    return addSpread(step, sum);
  if (auto pool = dyn_cast<tfl::AveragePool2DOp>(op))
    return addPooled(pool, step, sum);
  if (auto pool = dyn_cast<tfl::MaxPool2DOp>(op))
    return addPooled(pool, step, sum);
  if (auto softmax = dyn_cast<tfl::SoftmaxOp>(op))
    return addSoftmax(softmax.getBeta(), step, sum);
  if (auto matmul = dyn_cast<tfl::BatchMatMulOp>(op))
    return addMatmul(matmul, step, number, sum);
  return tfl::getSpec(op)->flow == tfl::DataFlow::Moving
             ? addMoved(step, number, sum)
             : addMeasuredSlope(step, number, sum);
}

//===- CustomOps.cpp - Custom ops that a builtin one can replace ----------===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Quantized.h"
#include "Simplify/Rewrites.h"
#include "llvm/Support/Endian.h"

using namespace litefit;
using namespace litefit::tfl;

/// The size that MediaPipe's kernel gives, which with SAME is not always a
/// multiple of the stride.
static int64_t getUpsampledSize(int64_t size, int64_t kernel, int64_t stride,
                                bool isSame) {
  int64_t padding = isSame ? kernel - (size - 1) % stride - 1 : 0;
  return stride * (size - 1) + kernel - std::max<int64_t>(padding, 0);
}

/// `sizes`, with the batch of `input` in front if it is dynamic.
static Value createOutputShape(Value input, ArrayRef<int64_t> sizes,
                               OpBuilder &builder) {
  Location loc = builder.getUnknownLoc();
  if (!ShapedType::isDynamicShape(sizes))
    return createIntConstant(builder, loc, sizes);
  auto type = RankedTensorType::get(4, builder.getI32Type());
  auto shape = createOp<ShapeOp>(builder, loc, type, input);
  shape.setOutType("INT32");
  Value mask = createIntConstant(builder, loc, {1, 0, 0, 0});
  Value batch = createOp<MulOp>(builder, loc, type, {shape, mask});
  Value rest =
      createIntConstant(builder, loc, {0, sizes[1], sizes[2], sizes[3]});
  return createOp<AddOp>(builder, loc, type, {batch, rest});
}

static LogicalResult rewriteMediaPipeTransposeConv(OpaqueOp op,
                                                   PatternRewriter &rewriter) {
  if (op.getOperatorName() != "Convolution2DTransposeBias" ||
      op.getNumOperands() != 3 || op.getNumResults() != 1 ||
      !llvm::all_of(op.getOperands(), isFloat32) ||
      !isFloat32(op.getResult(0)) || !op.getCustomOptionsAttr())
    return failure();
  ArrayRef<char> options = getBytes(op.getCustomOptionsAttr());
  Value input = op.getOperand(0), weights = op.getOperand(1);
  ArrayRef<int64_t> in = getDims(input), filter = getStaticDims(weights);
  if (options.size() < 3 * sizeof(int32_t) || in.size() != 4 ||
      filter.size() != 4 || in[1] <= 0 || in[2] <= 0)
    return failure();

  auto readOption = [&](int index) -> int32_t {
    return llvm::support::endian::read32le(&options[index * sizeof(int32_t)]);
  };
  enum { Same = 1, Valid = 2 };
  int32_t padding = readOption(0);
  int32_t strideW = readOption(1), strideH = readOption(2);
  if ((padding != Same && padding != Valid) || strideW <= 0 || strideH <= 0)
    return failure();
  SmallVector<int64_t> shape = {
      in[0], getUpsampledSize(in[1], filter[1], strideH, padding == Same),
      getUpsampledSize(in[2], filter[2], strideW, padding == Same), filter[0]};
  // Delegates go by the declared size instead, which may be the full multiple.
  if (ArrayRef<int64_t> declared = getDims(op.getResult(0));
      declared.size() == 4 && padding == Same &&
      declared[1] == in[1] * strideH && declared[2] == in[2] * strideW)
    llvm::copy(declared.slice(1, 2), &shape[1]);
  if (!llvm::isInt<32>(shape[1]) || !llvm::isInt<32>(shape[2]))
    return failure();

  auto conv = createOp<TransposeConvOp>(
      rewriter, op.getLoc(),
      RankedTensorType::get(shape, rewriter.getF32Type()),
      {createOutputShape(input, shape, rewriter), weights, input,
       op.getOperand(2)});
  conv.setPadding(padding == Same ? "SAME" : "VALID");
  conv.setStrideW(strideW);
  conv.setStrideH(strideH);
  replaceAndRename(rewriter, op, conv);
  return success();
}

void litefit::replaceKnownCustomOps(ModuleOp module) {
  PatternRewriter rewriter(module.getContext());
  module.walk([&](OpaqueOp op) {
    rewriter.setInsertionPoint(op);
    if (isRewritable(op))
      (void)rewriteMediaPipeTransposeConv(op, rewriter);
  });
}

void litefit::addCustomOpRewrites(Rewrites &rewrites) {
  rewrites.add(rewriteMediaPipeTransposeConv);
}

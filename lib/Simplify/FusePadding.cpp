//===- FusePadding.cpp - Turns padding and dilation into options ----------===//

#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Ops/ShapeOps.h"
#include "Dialect/Values.h"
#include "Simplify/Rewrites.h"

using namespace litefit;
using namespace litefit::tfl;

/// `count` sizes, small enough for arithmetic on them not to overflow.
static std::optional<SmallVector<int64_t>> getSizes(Value value, size_t count) {
  auto sizes = getInts(value);
  if (!sizes || sizes->size() != count ||
      !llvm::all_of(*sizes, llvm::isUInt<30>))
    return std::nullopt;
  return sizes;
}

static LogicalResult padWithZeros(PadV2Op op, PatternRewriter &rewriter) {
  if (!isa<NoneType>(op.getValue().getType()) && getScalar(op.getValue()) != 0)
    return failure();
  replaceAndRename(rewriter, op,
                   createOp<PadOp>(rewriter, op.getLoc(), op.getType(),
                                   {op.getInput(), op.getPaddings()}));
  return success();
}

/// Whether SAME puts the windows where this explicit padding does.
static bool isSamePadding(int64_t size, int64_t kernel, int64_t dilation,
                          int64_t stride, int64_t before, int64_t after) {
  // With a stride of 1, the padding doesn't depend on the size.
  if (ShapedType::isDynamic(size) && stride != 1)
    return false;
  size = ShapedType::isDynamic(size) ? 1 : size;
  int64_t window = (kernel - 1) * dilation + 1;
  int64_t outputs = llvm::divideCeilSigned(size, stride);
  int64_t needed = (outputs - 1) * stride + window - size;
  int64_t spare = before + after - needed;
  return before == std::max<int64_t>(needed, 0) / 2 && spare >= 0 &&
         spare < stride;
}

template <typename ConvOp>
static LogicalResult fusePad(ConvOp op, PatternRewriter &rewriter) {
  auto pad = op.getInput().template getDefiningOp<PadOp>();
  if (!pad || op.getPadding() != "VALID" ||
      !haveSameElements(pad.getInput(), pad))
    return failure();
  // Before and after each of N, H, W and C.
  auto pads = getSizes(pad.getPaddings(), 8);
  ArrayRef<int64_t> input = getDims(pad.getInput());
  ArrayRef<int64_t> filter = getStaticDims(op.getFilter());
  if (!pads || input.size() != 4 || filter.size() != 4)
    return failure();
  ArrayRef<int64_t> p = *pads;
  if (p[0] + p[1] + p[6] + p[7] != 0 ||
      !isSamePadding(input[1], filter[1], op.getDilationHFactor(),
                     op.getStrideH(), p[2], p[3]) ||
      !isSamePadding(input[2], filter[2], op.getDilationWFactor(),
                     op.getStrideW(), p[4], p[5]))
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().set(pad.getInput());
    op.setPadding("SAME");
  });
  return success();
}

/// TensorFlow writes a dilated convolution as a plain one between
/// SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND.
template <typename ConvOp>
static LogicalResult fuseDilation(BatchToSpaceNdOp toSpace,
                                  PatternRewriter &rewriter) {
  auto conv = toSpace.getInput().getDefiningOp<ConvOp>();
  if (!conv || !conv->hasOneUse() || conv.getPadding() != "VALID" ||
      conv.getStrideH() != 1 || conv.getStrideW() != 1 ||
      conv.getDilationHFactor() != 1 || conv.getDilationWFactor() != 1)
    return failure();
  SpaceToBatchNdOp toBatch =
      conv.getInput().template getDefiningOp<SpaceToBatchNdOp>();
  if (!toBatch || !getElementTypeOrSelf(toBatch.getInput()).isF32() ||
      !haveSameElements(conv.getFilter(), toBatch) ||
      !haveSameElements(conv, toSpace))
    return failure();
  auto block = getSizes(toBatch.getBlockShape(), 2);
  auto pads = getSizes(toBatch.getPaddings(), 4);
  auto crops = getSizes(toSpace.getCrops(), 4);
  SmallVector<int64_t> shape(getDims(toBatch.getInput()));
  if (!block || block != getSizes(toSpace.getBlockShape(), 2) ||
      llvm::is_contained(*block, 0) || !pads || !crops || shape.size() != 4)
    return failure();

  // Cropping the result is padding the input less.
  SmallVector<int64_t> paddings(8);
  for (int i = 0; i < 4; ++i) {
    paddings[2 + i] = (*pads)[i] - (*crops)[i];
    if (paddings[2 + i] < 0)
      return failure();
    if (ShapedType::isStatic(shape[1 + i / 2]))
      shape[1 + i / 2] += paddings[2 + i];
  }
  Value amounts =
      createIntConstant(rewriter, rewriter.getUnknownLoc(), paddings, {{4, 2}});
  Value padded =
      createOp<PadOp>(rewriter, getDerivedLoc(toBatch.getInput(), "/padded"),
                      RankedTensorType::get(shape, rewriter.getF32Type()),
                      {toBatch.getInput(), amounts});
  auto dilated = cast<ConvOp>(rewriter.clone(*conv));
  dilated.getInputMutable().set(padded);
  dilated.setDilationHFactor((*block)[0]);
  dilated.setDilationWFactor((*block)[1]);
  dilated.getResult().setType(toSpace.getType());
  replaceAndRename(rewriter, toSpace, dilated);
  rewriter.eraseOp(conv);
  return success();
}

void litefit::addPaddingRewrites(Rewrites &rewrites) {
  rewrites.add(padWithZeros);
  rewrites.add(fusePad<Conv2DOp>);
  rewrites.add(fusePad<DepthwiseConv2DOp>);
  rewrites.add(fuseDilation<Conv2DOp>);
  rewrites.add(fuseDilation<DepthwiseConv2DOp>);
}

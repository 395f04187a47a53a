//===- FuseLayers.cpp - Folds linear ops into weights and biases ----------===//

#include "Dialect/Ops/BinaryOps.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Ranges.h"
#include "Dialect/Values.h"
#include "Simplify/Rewrites.h"

using namespace litefit;
using namespace litefit::tfl;

namespace {
/// `input * scale + offset`. Each has one element, or one for each index of the
/// last axis.
struct Affine {
  Value input;
  SmallVector<float> scale = {1};
  SmallVector<float> offset = {0};

  bool scales() const { return scale.size() > 1 || scale[0] != 1; }
  bool shifts() const { return offset.size() > 1 || offset[0] != 0; }
  float getScale(size_t channel) const { return scale[channel % scale.size()]; }
  float getOffset(size_t channel) const {
    return offset[channel % offset.size()];
  }
};

/// An op with constant weights and a bias, which gives f32.
struct Layer {
  Operation *op;
  WeightsLayout layout;
  ArrayRef<int64_t> weightsShape;

  static std::optional<Layer> match(Operation *op);

  size_t getOutputChannels() const { return weightsShape[layout.axis]; }
  bool isDepthwise() const { return layout.axis != 0; }
  bool canChangeWeights(const ModelFacts &facts) const;
  /// Zeros if the layer has none; nothing if it is not a constant.
  std::optional<SmallVector<float>> readBias() const;

  void setBias(ArrayRef<float> bias, PatternRewriter &rewriter) const;
  /// Sets each weight to `change(weight, output channel, last index)`.
  template <typename Change>
  void changeWeights(PatternRewriter &rewriter, Change change) const;
};
} // namespace

static std::optional<Affine> matchAffine(Operation *op) {
  if (!isa_and_present<AddOp, SubOp, MulOp>(op) || !isFloat32(op->getResult(0)))
    return std::nullopt;
  unsigned side = getDenseConstant(op->getOperand(1)) ? 1 : 0;
  Value constant = op->getOperand(side);
  Affine affine{op->getOperand(1 - side)};
  ArrayRef<float> values = viewFloats(constant);
  if (values.empty() || !broadcastsInto(constant, affine.input) ||
      (values.size() > 1 && int64_t(values.size()) != getDims(constant).back()))
    return std::nullopt;
  if (!llvm::all_of(values, [](float value) { return std::isfinite(value); }))
    return std::nullopt;

  (isa<MulOp>(op) ? affine.scale : affine.offset).assign(values);
  if (isa<SubOp>(op))
    for (float &value : side == 1 ? affine.offset : affine.scale)
      value = -value;
  return affine;
}

std::optional<Layer> Layer::match(Operation *op) {
  const OpSpec *spec = getSpec(op);
  if (!spec || spec->weights.bias < 0 || !isFloat32(op->getResult(0)))
    return std::nullopt;
  Layer layer{op, spec->weights, getStaticDims(getWeights(op))};
  ArrayRef<int64_t> result = getDims(op->getResult(0));
  if (layer.weightsShape.size() != (isa<FullyConnectedOp>(op) ? 2 : 4) ||
      llvm::is_contained(layer.weightsShape, 0) || result.empty() ||
      result.back() != layer.weightsShape[layer.layout.axis])
    return std::nullopt;
  return layer;
}

/// Weights that were trained for their quantization must stay on its grid.
bool Layer::canChangeWeights(const ModelFacts &facts) const {
  Value weights = getWeights(op);
  return !viewFloats(weights).empty() && !getPinnedType(weights) &&
         facts.canCopy(op, weights);
}

std::optional<SmallVector<float>> Layer::readBias() const {
  Value bias = getBias(op);
  if (!bias)
    return SmallVector<float>(getOutputChannels());
  if (viewFloats(bias).size() != getOutputChannels())
    return std::nullopt;
  return SmallVector<float>(viewFloats(bias));
}

void Layer::setBias(ArrayRef<float> bias, PatternRewriter &rewriter) const {
  Value old = getBias(op);
  if (!old && llvm::all_of(bias, [](float value) { return value == 0; }))
    return;
  rewriter.setInsertionPoint(op);
  Value constant = createFloatConstant(
      rewriter, old ? old.getLoc() : getDerivedLoc(op->getResult(0), "/bias"),
      int64_t(bias.size()), bias);
  rewriter.modifyOpInPlace(op, [&] { op->setOperand(layout.bias, constant); });
}

template <typename Change>
void Layer::changeWeights(PatternRewriter &rewriter, Change change) const {
  Value old = getWeights(op);
  ArrayRef<float> weights = viewFloats(old);
  size_t width = weightsShape.back();
  size_t perOutput = weights.size() / getOutputChannels();
  auto fill = [&](MutableArrayRef<char> bytes) {
    auto *out = reinterpret_cast<float *>(bytes.data());
    for (size_t row = 0; row < weights.size(); row += width)
      for (size_t i = 0, output = row / perOutput; i < width; ++i)
        out[row + i] = change(weights[row + i], isDepthwise() ? i : output, i);
  };
  rewriter.setInsertionPoint(op);
  Value constant = createConstant(rewriter, old.getLoc(),
                                  cast<RankedTensorType>(old.getType()), fill);
  rewriter.modifyOpInPlace(op,
                           [&] { op->setOperand(layout.operand, constant); });
  if (old.use_empty())
    rewriter.eraseOp(old.getDefiningOp());
}

/// Looks through a reshape that keeps the channels, as after a 1-D convolution.
static std::optional<Layer> findOnlyProducer(Value value) {
  Value result = value;
  if (value.hasOneUse() && hasFlow(value.getDefiningOp(), DataFlow::Reshaping))
    result = value.getDefiningOp()->getOperand(0);
  std::optional<Layer> layer = Layer::match(result.getDefiningOp());
  if (!layer || !result.hasOneUse() || getDims(value).empty() ||
      getDims(value).back() != getDims(result).back())
    return std::nullopt;
  return layer;
}

static LogicalResult fuseIntoProducer(Operation *op, PatternRewriter &rewriter,
                                      ModelFacts &facts) {
  std::optional<Affine> affine = matchAffine(op);
  std::optional<Layer> layer =
      affine ? findOnlyProducer(affine->input) : std::nullopt;
  if (!layer || (affine->scales() && !layer->canChangeWeights(facts)))
    return failure();
  StringRef activation = getFusedActivation(layer->op);
  bool passesActivation =
      activation == "NONE" ||
      (activation == "RELU" && !affine->shifts() &&
       llvm::all_of(affine->scale, [](float scale) { return scale > 0; }));
  std::optional<SmallVector<float>> bias = layer->readBias();
  if (!passesActivation || !bias ||
      failed(appendActivation(layer->op, op, rewriter)))
    return failure();

  for (auto [channel, value] : llvm::enumerate(*bias))
    value = value * affine->getScale(channel) + affine->getOffset(channel);
  layer->setBias(*bias, rewriter);
  if (affine->scales())
    layer->changeWeights(rewriter, [&](float weight, size_t output, size_t) {
      return weight * affine->getScale(output);
    });
  replaceAndRename(rewriter, op, affine->input);
  return success();
}

/// Whether some of the products that make a result are with padding.
static bool readsPadding(const Layer &layer) {
  if (isa<FullyConnectedOp>(layer.op))
    return false;
  auto padding = layer.op->getAttrOfType<StringAttr>("padding");
  return isa<TransposeConvOp>(layer.op) ||
         ((!padding || padding != "VALID") &&
          layer.weightsShape[1] * layer.weightsShape[2] > 1);
}

/// Weights share a scale across input channels, so uneven factors would cost
/// precision; and an offset would multiply their rounding errors.
static bool harmsQuantization(const Affine &affine, const Layer &layer) {
  constexpr float maxSpread = 4;
  auto [least, most] = std::ranges::minmax(
      affine.scale, {}, [](float scale) { return std::abs(scale); });
  return affine.shifts() ||
         (!layer.isDepthwise() && std::abs(most) > maxSpread * std::abs(least));
}

static LogicalResult fuseIntoConsumer(Operation *op, PatternRewriter &rewriter,
                                      ModelFacts &facts) {
  std::optional<Layer> layer = Layer::match(op);
  if (!layer)
    return failure();
  Value input = op->getOperand(layer->layout.input);
  std::optional<Affine> affine = matchAffine(input.getDefiningOp());
  if (!affine || !input.hasOneUse() || !layer->canChangeWeights(facts) ||
      getFusedActivation(input.getDefiningOp()) != "NONE" ||
      (affine->shifts() && readsPadding(*layer)) ||
      (facts.willQuantize() && harmsQuantization(*affine, *layer)))
    return failure();

  // A depthwise filter has a run of columns for each input channel.
  size_t channels = std::max(affine->scale.size(), affine->offset.size());
  size_t width = layer->weightsShape.back(), run = width / channels;
  std::optional<SmallVector<float>> bias = layer->readBias();
  if (!bias || width % channels != 0 ||
      (run > 1 && channels > 1 && !layer->isDepthwise()))
    return failure();

  layer->changeWeights(rewriter, [&](float weight, size_t output, size_t i) {
    (*bias)[output] += weight * affine->getOffset(i / run);
    return weight * affine->getScale(i / run);
  });
  layer->setBias(*bias, rewriter);
  rewriter.replaceOp(input.getDefiningOp(), affine->input);
  return success();
}

/// FULLY_CONNECTED has a bias, an activation and a scale for each channel.
static LogicalResult matMulToFullyConnected(BatchMatMulOp op,
                                            PatternRewriter &rewriter,
                                            ModelFacts &facts) {
  Value input = op.getLhs(), weights = op.getRhs();
  ArrayRef<int64_t> shape = getDims(weights);
  if (viewFloats(weights).empty() || !isFloat32(input) || op.getAdjX() ||
      shape.size() < 2 || shape.size() > getDims(input).size() ||
      ShapedType::getNumElements(shape.drop_back(2)) != 1 ||
      getDims(input).back() != shape.take_back(2)[op.getAdjY()])
    return failure();
  bool needsCopy = shape.size() > 2 || !op.getAdjY();
  if (needsCopy && !facts.canCopy(op, weights))
    return failure();

  if (shape.size() > 2)
    weights =
        createReshape(rewriter, weights.getLoc(), weights, shape.take_back(2));
  if (!op.getAdjY())
    weights = createTranspose(rewriter, weights.getLoc(), weights, {1, 0});
  Value noBias = NoValueOp::create(rewriter, rewriter.getUnknownLoc(),
                                   rewriter.getNoneType());
  auto layer = createOp<FullyConnectedOp>(rewriter, op.getLoc(), op.getType(),
                                          {input, weights, noBias});
  if (getDims(input).size() > 2)
    layer.setKeepNumDims(true);
  replaceAndRename(rewriter, op, layer);
  return success();
}

/// PyTorch flattens NCHW, so its models transpose before their first dense
/// layer. The weights can be transposed instead.
static LogicalResult fuseTransposedInput(FullyConnectedOp op,
                                         PatternRewriter &rewriter,
                                         ModelFacts &facts) {
  Value flat = op.getInput();
  if (!flat.hasOneUse() || !hasFlow(flat.getDefiningOp(), DataFlow::Reshaping))
    return failure();
  Value transposed = flat.getDefiningOp()->getOperand(0);
  auto order = getPermutation(transposed.getDefiningOp());
  std::optional<Layer> layer = Layer::match(op);
  if (!order || order->front() != 0 || !transposed.hasOneUse() || !layer ||
      !layer->canChangeWeights(facts) || getDims(flat).size() != 2 ||
      getDims(flat).back() != layer->weightsShape.back())
    return failure();
  SmallVector<int64_t> shape(getDims(transposed));
  shape.front() = 1;
  if (ShapedType::isDynamicShape(shape) ||
      ShapedType::getNumElements(shape) != layer->weightsShape.back())
    return failure();

  shape.front() = layer->getOutputChannels();
  Location loc = op.getFilter().getLoc();
  Value weights = createReshape(rewriter, loc, op.getFilter(), shape);
  weights = createTranspose(rewriter, loc, weights, invert(*order));
  weights = createReshape(rewriter, loc, weights, layer->weightsShape);
  Value input =
      createReshape(rewriter, getDerivedLoc(flat, "/untransposed"),
                    transposed.getDefiningOp()->getOperand(0), getDims(flat));
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().set(input);
    op.getFilterMutable().set(weights);
  });
  return success();
}

void litefit::addLayerRewrites(Rewrites &rewrites) {
  rewrites.add(fuseIntoProducer);
  rewrites.add(fuseIntoConsumer);
  rewrites.add(matMulToFullyConnected);
  rewrites.add(fuseTransposedInput);
}

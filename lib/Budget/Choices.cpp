//===- Choices.cpp - The ways to run each op, for a search ----------------===//

#include "Budget/Choices.h"

#include "Analysis/Operands.h"
#include "Analysis/Parameters.h"
#include "Budget/Sites.h"
#include "Dialect/BlobStore.h"
#include "Dialect/Interfaces.h"
#include "Dialect/Precision.h"
#include "Dialect/Quantized.h"
#include "Place/Alternatives.h"
#include "Quantize/Passes.h"
#include "Quantize/Weights.h"
#include "Targets/ArenaSizes.h"

using namespace litefit;
using namespace litefit::budget;
using tfl::NumberFormat;
using tfl::PrecisionAttr;

/// What the file spends on an operator with its result, and on one scale with
/// its zero point.
static constexpr double bytesPerOp = 160, bytesPerScale = 12;
/// The share of the weights' noise that error-compensated rounding leaves.
static constexpr double roundingGain = 0.5;
static constexpr double bytesPerElement[WidthCount] = {1, 2, 4};

namespace {
class ChoiceBuilder {
public:
  ChoiceBuilder(ModuleOp module, const NoiseProfile &noise,
                const Platform &platform, Offer offer)
      : module(module), noise(noise), platform(platform), offer(offer) {}

  FailureOr<Choices> build(const QuantizeOptions &options);

private:
  LogicalResult addKind(PrecisionAttr precision, QuantizeOptions options);
  void addOptions(unsigned site, Operation *quantized);
  void addEdges();
  void countLiveElements(func::FuncOp function);

  ModuleOp module;
  const NoiseProfile &noise;
  const Platform &platform;
  Offer offer;
  Choices choices;
  /// By site.
  std::vector<double> liveElements;
  unsigned kinds = 0;
};
} // namespace

/// From coarse to exact.
static SmallVector<PrecisionAttr>
getKinds(MLIRContext *context, const QuantizeOptions &options, Offer offer) {
  using enum NumberFormat;
  SmallVector<PrecisionAttr> kinds;
  auto addInteger = [&](NumberFormat activations, NumberFormat weights,
                        bool perTensor) {
    if (needsRanges(options.scheme))
      kinds.push_back(PrecisionAttr::get(context, activations, weights, false,
                                         perTensor, 0));
  };
  for (NumberFormat weights : {Int4, Int8}) {
    if (offer.perTensor && !options.perTensor)
      addInteger(Int8, weights, /*perTensor=*/true);
    addInteger(Int8, weights, options.perTensor);
  }
  addInteger(Int16, Int8, options.perTensor);
  if (!options.allowsFloat() || !offer.floats)
    return kinds;
  bool dynamic = options.scheme == Scheme::Dynamic;
  kinds.push_back(PrecisionAttr::get(context, Float32, Int4,
                                     dynamic || options.blockSize,
                                     options.perTensor, options.blockSize));
  kinds.push_back(PrecisionAttr::get(context, Float32, Int8, dynamic,
                                     options.perTensor, 0));
  kinds.push_back(tfl::getPrecision(context, Float32, Float32));
  return kinds;
}

static Width getWidth(unsigned bits) {
  return bits == 8 ? Narrow : bits == 16 ? Wide : Float;
}

static double countElements(Value value) {
  double count = 1;
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    for (int64_t size : type.getShape())
      count *= std::max<int64_t>(size, 1);
  return count;
}

/// An op's share of the constants that it reads.
static double countConstantBytes(Operation *op) {
  double bytes = 0;
  for (Value operand : op->getOperands()) {
    double sharers = operand.getNumUses(), own = 0;
    if (auto dequantize = operand.getDefiningOp<tfl::DequantizeOp>()) {
      operand = dequantize.getInput();
      own = bytesPerOp;
    }
    if (tfl::getDenseConstant(operand))
      bytes += (own + *tfl::getByteSize(operand.getType()) +
                bytesPerScale * tfl::getScales(operand).size()) /
               sharers;
  }
  return bytes;
}

static double getWeightsLoss(PrecisionAttr precision, WeightNoise noise) {
  if (tfl::getBits(precision.getWeights()) > 8)
    return 0;
  double coarser = precision.getWeights() == NumberFormat::Int4 ? 127.0 / 7 : 1;
  return roundingGain * coarser * coarser *
         (precision.getPerTensor() ? noise.perTensor : noise.perChannel);
}

/// An op without weights has one precision for each type of activations.
static PrecisionAttr adapt(PrecisionAttr precision, Operation *op) {
  if (isRecurrent(op) || getConstantWeights(op))
    return precision;
  NumberFormat activations = precision.getActivations();
  return tfl::getPrecision(
      op->getContext(), activations,
      activations == NumberFormat::Float32 ? activations : NumberFormat::Int8);
}

void ChoiceBuilder::addOptions(unsigned site, Operation *quantized) {
  PrecisionAttr precision = tfl::getPrecision(quantized);
  SmallVector<Option> &own = choices.problem.sites[site];
  if (llvm::any_of(own, [&](const Option &option) {
        return choices.precisions.lookup({site, option.kind}) == precision;
      }))
    return;
  Width width = getWidth(getActivationBits(quantized));
  Cost cost = {.bytes = countConstantBytes(quantized),
               .loss = getWeightsLoss(
                   precision, noise.weights[site].value_or(WeightNoise()))};
  cost.int16Layers = width == Wide && isa<tfl::LayerOpInterface>(quantized);
  unsigned kind = kinds;
  for (auto [device, microseconds] :
       place::findPlacements(quantized, platform)) {
    cost.time = noise.runs[site] * microseconds;
    double scratch = llvm::sum_of(
        platform.getDevices()[device].getKernelMemory(quantized).scratch);
    own.push_back({kind, width, device, cost,
                   liveElements[site] * bytesPerElement[width] + scratch});
    choices.precisions[{site, kind++}] = precision;
    if (!offer.anyDevice)
      break;
  }
}

LogicalResult ChoiceBuilder::addKind(PrecisionAttr precision,
                                     QuantizeOptions options) {
  tfl::ConstantScope constants(module);
  OwningOpRef<ModuleOp> trial = module.clone();
  trial->walk([&](Operation *op) {
    if (getSite(op) && !tfl::getPrecision(op))
      tfl::setPrecision(op, adapt(precision, op));
  });
  // Whether an op is worth quantizing among its neighbours is for the search.
  options.preferInteger = true;
  if (failed(choosePrecision(*trial, options)))
    return failure();
  quantizeActivations(*trial);
  quantizeWeights(*trial, options);

  trial->walk([&](Operation *op) {
    std::optional<unsigned> site = getSite(op);
    if (site &&
        (noise.weights[*site] || precision.getWeights() != NumberFormat::Int4))
      addOptions(*site, op);
  });
  kinds += offer.anyDevice ? platform.getDevices().size() : 1;
  return success();
}

static Cost getConversionCost(Value value, Width from, Width to,
                              const Platform &platform) {
  auto getType = [&](Width width) -> Type {
    if (width == Float)
      return value.getType();
    return tfl::withElementType(
        value, getSignedType(value.getContext(), width == Wide ? 16 : 8, 1, 0));
  };
  return {platform.getConversionCost(getType(from), getType(to)), bytesPerOp};
}

void ChoiceBuilder::addEdges() {
  Wiring wiring(module);
  for (Value value : wiring.getValues()) {
    Edge edge = {wiring.getProducer(value), wiring.getConsumers(value)};
    double runs = noise.runs[edge.producer];
    for (unsigned consumer : edge.consumers)
      runs = std::max(runs, noise.runs[consumer]);
    for (Width from : {Narrow, Wide, Float}) {
      for (Width to : {Narrow, Wide, Float}) {
        if (from == to)
          continue;
        edge.conversion[from][to] =
            getConversionCost(value, from, to, platform);
        edge.conversion[from][to].time *= runs;
      }
    }
    // A partition is entered once and left once.
    for (const Target &device : platform.getAccelerators())
      edge.crossing.push_back(runs * (device.getTransferCost(value.getType()) +
                                      device.getPartitionCost() / 2));
    edge.crossing.push_back(0);
    choices.problem.edges.push_back(std::move(edge));
  }
}

void ChoiceBuilder::countLiveElements(func::FuncOp function) {
  DenseMap<Value, size_t> usesLeft;
  double live = 0;
  auto define = [&](ValueRange values) {
    for (Value value : llvm::make_filter_range(values, tfl::isFloat32)) {
      usesLeft[value] = value.getNumUses();
      live += countElements(value);
    }
  };
  define(function.getArguments());
  for (Operation &op : function.getOps()) {
    if (!isa<tfl::ConstOp>(op))
      define(op.getResults());
    if (std::optional<unsigned> site = getSite(&op))
      liveElements[*site] = live;
    for (Value operand : op.getOperands())
      if (auto uses = usesLeft.find(operand);
          uses != usesLeft.end() && --uses->second == 0)
        live -= countElements(operand);
  }
}

FailureOr<Choices> ChoiceBuilder::build(const QuantizeOptions &options) {
  choices.problem.sites.resize(noise.runs.size());
  choices.problem.noises = noise.activations;
  liveElements.resize(noise.runs.size());
  for (auto function : module.getOps<func::FuncOp>())
    countLiveElements(function);
  for (PrecisionAttr precision : getKinds(module.getContext(), options, offer))
    if (failed(addKind(precision, options)))
      return failure();

  Width io = options.ioType == IoType::Float32 ? Float
             : options.ioType == IoType::Int16 ? Wide
                                               : Narrow;
  unsigned cpu = platform.getAccelerators().size();
  choices.problem.sites[callerSite] = {{kinds, io, cpu}};
  addEdges();
  return std::move(choices);
}

FailureOr<Choices> Choices::list(ModuleOp module, const NoiseProfile &noise,
                                 const Platform &platform,
                                 const QuantizeOptions &options, Offer offer) {
  return ChoiceBuilder(module, noise, platform, offer).build(options);
}

void Choices::apply(const Problem &limited, const Assignment &assignment,
                    ModuleOp module) const {
  module.walk([&](Operation *op) {
    std::optional<unsigned> site = getSite(op);
    if (!site || tfl::getPrecision(op))
      return;
    const Option &option = limited.sites[*site][assignment[*site]];
    tfl::setPrecision(op, precisions.lookup({*site, option.kind}));
  });
}

//===- Noise.cpp - What rounding each tensor costs at the outputs ---------===//
//
// Each group of activations is rounded alone, and the outputs are measured.
// Weights need no trials of their own: their rounding adds noise of a known
// power to their op's result, and that result's trial tells what noise there
// costs.
//
//===----------------------------------------------------------------------===//

#include "Budget/Noise.h"

#include "Accuracy/Sensitivity.h"
#include "Analysis/Layer.h"
#include "Analysis/Operands.h"
#include "Budget/Sites.h"
#include "Evaluate/Evaluator.h"
#include "Quantize/Weights.h"
#include "Support/Progress.h"

using namespace litefit;
using namespace litefit::budget;

/// With more groups, neighbours are measured together and share the loss.
static constexpr size_t mostTrials = 256;
/// All trials together run about this many times the number of samples.
static constexpr size_t passes = 4;
/// Int16 has 256 times the steps, but spends up to half of them on symmetry.
static constexpr double wideLossRatio = 1.0 / (128 * 128);

namespace {
struct Moments {
  double count = 0, sum = 0, squares = 0, runs = 0;

  double getVariance() const {
    return count ? squares / count - (sum / count) * (sum / count) : 0;
  }
};
} // namespace

static FailureOr<DenseMap<Value, Moments>>
measureMoments(ModuleOp module, ArrayRef<Value> values,
               const Samples &samples) {
  ProgramOptions options;
  for (Value value : values)
    options.probes.push_back({value});
  FailureOr<Runner> runner = Runner::create(module, samples, options);
  if (failed(runner))
    return failure();

  // Kept apart by sample, so that sums don't depend on the threads.
  std::vector<std::vector<Moments>> seen(samples.size());
  auto observe = [&](size_t position, unsigned worker) {
    seen[position].resize(values.size());
    auto add = [&](unsigned probe, const Tensor &tensor) {
      Moments &moments = seen[position][probe];
      ++moments.runs;
      for (float element : tensor.floats()) {
        if (!std::isfinite(element))
          continue;
        ++moments.count;
        moments.sum += element;
        moments.squares += double(element) * element;
      }
    };
    return runner->run(samples, position, worker, add).takeError();
  };
  if (failed(samples.forEach("", observe)))
    return failure();

  DenseMap<Value, Moments> totals;
  for (const std::vector<Moments> &sample : seen) {
    for (auto [value, moments] : llvm::zip_equal(values, sample)) {
      Moments &total = totals[value];
      total = {total.count + moments.count, total.sum + moments.sum,
               total.squares + moments.squares,
               total.runs + moments.runs / samples.size()};
    }
  }
  return totals;
}

static FailureOr<std::vector<double>> measureGroups(ActivationTrials &trials,
                                                    Evaluator &evaluator) {
  const Samples &samples = evaluator.getSamples(Split::Train);
  ArrayRef<ScaleGroup> groups = trials.getGroups();
  auto narrow =
      llvm::filter_to_vector(llvm::seq(groups.size()), [&](size_t group) {
        return groups[group].type.getStorageTypeIntegralWidth() == 8;
      });
  size_t count = std::min(narrow.size(), mostTrials);
  size_t each =
      std::clamp<size_t>(passes * samples.size() / (count + 1), 2, 32);
  FailureOr<Reference> reference = evaluator.getReference(samples.take(each));
  if (failed(reference))
    return failure();

  std::vector<double> losses(groups.size());
  Progress progress("Measuring sensitivity", count);
  for (size_t trial : llvm::seq(count)) {
    size_t first = narrow.size() * trial / count,
           end = narrow.size() * (trial + 1) / count;
    ArrayRef<size_t> own = ArrayRef(narrow).slice(first, end - first);
    SmallVector<quant::UniformQuantizedType> types(groups.size());
    for (size_t group : own)
      types[group] = groups[group].type;
    FailureOr<double> loss = trials.measure(*reference, 0, types);
    if (failed(loss))
      return failure();
    for (size_t group : own)
      losses[group] = *loss / own.size();
    progress.advance();
  }
  return losses;
}

/// The power of the noise that rounding its weights adds to each element of an
/// op's result, in units of a twelfth. Bias correction removes the mean's part.
static double getWeightNoise(Operation *op, bool perTensor,
                             const DenseMap<Value, Moments> &moments) {
  ArrayRef<float> weights = tfl::viewFloats(getConstantWeights(op)->get());
  const tfl::WeightsLayout &layout = tfl::getSpec(op)->weights;
  if (weights.empty())
    return 0;
  tfl::ConstOp constant = tfl::getDenseConstant(getConstantWeights(op)->get());
  ArrayRef<int64_t> shape = constant.getType().getShape();
  int axis = layout.axis < std::ssize(shape) ? layout.axis : -1;
  WeightGrid grid = fitGrid(constant, {.axis = perTensor ? -1 : axis});
  double power = 0;
  for (double scale : grid.scales)
    power += scale * scale / grid.scales.size();
  if (layout.input < 0)
    return power;

  double terms = axis >= 0 ? double(weights.size()) / shape[axis]
                 : tfl::getSpec(op)->flow == tfl::DataFlow::Pointwise
                     ? 1
                     : std::sqrt(weights.size());
  return power * terms *
         moments.lookup(op->getOperand(layout.input)).getVariance();
}

FailureOr<NoiseProfile> NoiseProfile::measure(ModuleOp module, unsigned sites,
                                              Evaluator &evaluator) {
  constexpr size_t momentSamples = 8;
  const Samples &samples = evaluator.getSamples(Split::Train);
  Wiring wiring(module);
  // A layer may read an op that conditioning added, which has no site.
  llvm::SetVector<Value> values(llvm::from_range, wiring.getValues());
  for (const Layer &layer : findLayers(module))
    values.insert(layer.getInput().get());
  auto moments =
      measureMoments(module, values.getArrayRef(), samples.take(momentSamples));
  if (failed(moments))
    return failure();
  FailureOr<ActivationTrials> trials =
      ActivationTrials::create(module, samples);
  if (failed(trials))
    return failure();
  auto losses = measureGroups(*trials, evaluator);
  if (failed(losses))
    return failure();

  NoiseProfile profile;
  profile.weights.resize(sites);
  profile.runs.resize(sites, 1);
  for (auto [group, loss] : llvm::zip_equal(trials->getGroups(), *losses)) {
    NoiseSource &noise = profile.activations.emplace_back();
    noise.loss = {loss, loss * wideLossRatio, 0};
    for (Value member : group.members) {
      noise.sites.push_back(wiring.getProducer(member));
      llvm::append_range(noise.sites, wiring.getConsumers(member));

      Operation *op = member.getDefiningOp();
      std::optional<unsigned> site = getSite(op);
      if (!site)
        continue;
      double step = group.type.getScale();
      auto getLoss = [&, loss = loss](bool perTensor) {
        return loss * getWeightNoise(op, perTensor, *moments) / (step * step);
      };
      if (isRecurrent(op))
        profile.weights[*site] = {loss, loss};
      else if (getConstantWeights(op))
        profile.weights[*site] = {getLoss(false), getLoss(true)};
    }
  }
  for (Value value : wiring.getValues())
    if (std::optional<unsigned> site = getSite(value.getDefiningOp()))
      profile.runs[*site] = moments->lookup(value).runs;
  return profile;
}

//===- Sensitivity.cpp - How much each tensor's rounding hurts the outputs ===//

#include "Accuracy/Sensitivity.h"

#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Quantized.h"
#include "Interpreter/Numerics/Statistics.h"

using namespace litefit;

/// A run with less of the whole loss holds no tensor worth finding.
static constexpr double negligibleShare = 0.02;

FailureOr<std::vector<Blame>>
litefit::bisectLoss(size_t items, size_t maxTrials,
                    function_ref<FailureOr<double>(size_t, size_t)> measure) {
  std::vector<Blame> runs;
  size_t trials = 0;
  auto divide = [&](size_t first, size_t count, size_t parts) {
    for (size_t part : llvm::seq(parts)) {
      size_t begin = count * part / parts, end = count * (part + 1) / parts;
      FailureOr<double> loss = measure(first + begin, end - begin);
      if (failed(loss))
        return failure();
      runs.push_back({first + begin, end - begin, *loss});
    }
    trials += parts;
    llvm::sort(runs, [](const Blame &a, const Blame &b) {
      return std::pair(b.loss, a.first) < std::pair(a.loss, b.first);
    });
    return success();
  };
  if (failed(divide(0, items, std::min(items, maxTrials / 4 + 1))))
    return failure();

  double total = 0;
  for (const Blame &run : runs)
    total += run.loss;
  while (trials < maxTrials) {
    auto worst =
        llvm::find_if(runs, [](const Blame &run) { return run.count > 1; });
    if (worst == runs.end() || worst->loss <= negligibleShare * total)
      break;
    Blame run = *worst;
    runs.erase(worst);
    if (failed(divide(run.first, run.count, 2)))
      return failure();
  }
  return runs;
}

FailureOr<ActivationTrials> ActivationTrials::create(ModuleOp module,
                                                     const Samples &samples) {
  ActivationTrials trials;
  ProgramOptions options{.observersWrite = true};
  for (ScaleGroup &group : ScaleGroups::solve(module).groups) {
    size_t before = options.probes.size();
    for (Value member : group.members)
      if (tfl::isFloat32(member) && !member.getDefiningOp<tfl::ConstOp>())
        options.probes.push_back({member});
    trials.groupOfProbe.resize(options.probes.size(), trials.groups.size());
    if (options.probes.size() > before)
      trials.groups.push_back(std::move(group));
  }
  FailureOr<Runner> runner = Runner::create(module, samples, options);
  if (failed(runner))
    return failure();
  trials.runner = std::move(*runner);
  return trials;
}

FailureOr<double>
ActivationTrials::measure(const Reference &reference, size_t first,
                          ArrayRef<quant::UniformQuantizedType> types) {
  auto quantize = [&](unsigned probe, const Tensor &tensor) {
    size_t group = groupOfProbe[probe];
    if (group < first || group - first >= types.size())
      return;
    quant::UniformQuantizedType type = types[group - first];
    fakeQuantize(tensor.floats(),
                 {float(type.getScale()), type.getZeroPoint(),
                  type.getStorageTypeMin(), type.getStorageTypeMax()},
                 tensor.data<float>());
  };
  FailureOr<Comparison> comparison = reference.compare(runner, quantize);
  if (failed(comparison))
    return failure();
  return comparison->getLoss();
}

FailureOr<std::vector<Blame>> ActivationTrials::rank(const Reference &reference,
                                                     size_t maxTrials) {
  auto types = llvm::map_to_vector(
      groups, [](const ScaleGroup &group) { return group.type; });
  return bisectLoss(groups.size(), maxTrials, [&](size_t first, size_t count) {
    return measure(reference, first, ArrayRef(types).slice(first, count));
  });
}

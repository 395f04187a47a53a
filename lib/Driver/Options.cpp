//===- Options.cpp - The options that contradict each other ---------------===//

#include "Driver/Options.h"

#include "Place/OfflinePlan.h"
#include "Support/Error.h"
#include "Targets/Platform.h"

using namespace litefit;

bool litefit::limitsOnlyArena(const CompileOptions &options) {
  const Budget &budget = options.budget;
  if (!budget.maxRam || budget.maxBytes || budget.maxMicroseconds ||
      budget.limitsAccuracy())
    return false;
  // A target that doesn't load is reported where it is needed.
  std::optional<Platform> platform =
      llvm::expectedToOptional(Platform::load(options.targets));
  return platform && plansArena(*platform);
}

static StringRef findConflict(const CompileOptions &options) {
  const QuantizeOptions &quantize = options.quantize;
  if (quantize.blockSize % 32)
    return "--block-size must be a multiple of 32";
  if (quantize.blockSize && quantize.scheme != Scheme::W4)
    return "--block-size needs --scheme w4: the runtime has blocks only for "
           "int4 weights with float activations";
  if (quantize.integerOnly && !needsRanges(quantize.scheme) &&
      quantize.scheme != Scheme::Keep)
    return "--integer-only needs a scheme with integer activations: int8, "
           "int16x8 or w4a8";
  bool searches = options.budget.isSet() && !limitsOnlyArena(options);
  if (searches && options.samples.data.paths.empty())
    return "a budget needs --data, to measure the error on";
  if (searches &&
      (quantize.scheme == Scheme::Keep || quantize.scheme == Scheme::Fp16))
    return "a budget chooses among integer precisions, which --scheme keep and "
           "fp16 rule out";
  if (options.defaultRange &&
      !(options.defaultRange->min < options.defaultRange->max))
    return "--default-range needs its lower end first, as in -6,6";
  if (options.targets.empty() && !options.pins.empty())
    return "--pin needs a --target";
  if (options.targets.empty() && !options.splitFolder.empty())
    return "--split needs a --target";
  return "";
}

llvm::Error litefit::validate(const CompileOptions &options) {
  StringRef conflict = findConflict(options);
  return conflict.empty() ? llvm::Error::success() : makeError("{0}", conflict);
}

//===- AccuracyGate.cpp - Warns of a poor model, or refuses it ------------===//

#include "Driver/Pipeline/AccuracyGate.h"

#include "Accuracy/Diagnosis.h"
#include "Report/Text.h"
#include "llvm/ADT/StringExtras.h"

using namespace litefit;

/// The ranges of fewer samples clip most new inputs, and no measure shows it.
static constexpr size_t fewestSamples = 4;

LogicalResult litefit::checkSampleCount(ModuleOp module, size_t count,
                                        const CompileOptions &options) {
  // A budget asks for more, and says so itself.
  if (count >= fewestSamples || options.allowPoorAccuracy ||
      options.budget.isSet())
    return success();
  return emitError(module.getLoc())
         << "the ranges of " << formatCount(count, "sample")
         << " would clip new inputs; give at least " << fewestSamples
         << " samples, and better 100, or accept that with "
            "--allow-poor-accuracy";
}

/// What stands in the way of widening, as the changes that would remove it.
static SmallVector<StringRef> findCures(const CompileOptions &options,
                                        const Diagnosis &diagnosis) {
  const QuantizeOptions &quantize = options.quantize;
  SmallVector<StringRef> cures;
  auto add = [&](bool applies, StringRef cure) {
    if (applies)
      cures.push_back(cure);
  };
  add(quantize.ioType == IoType::Int8 || quantize.ioType == IoType::UInt8,
      "leave out --io-type, which gives an input or output one 8-bit scale");
  add(options.budget.isSet(), "loosen the budget");
  add(!options.recipe.empty(), "widen those ops in the recipe");
  add(quantize.namesScheme() && options.recipe.empty(),
      "leave out --scheme, so that the ops which need it are widened");
  add(quantize.perTensor && diagnosis.isFromWeights, "leave out --per-tensor");
  add(quantize.integerOnly, "leave out --integer-only");
  add(quantize.integerOnly && !quantize.preferInt16 && !options.budget.isSet(),
      "add --min-sqnr 20, which allows int16");
  add(options.accuracy.disabled.any() &&
          options.calibration == CalibrationMethod::Auto,
      "leave out --disable");
  add(options.calibration != CalibrationMethod::Auto,
      "leave out --calibration");
  add(cures.empty(), "try --min-sqnr 20 or --scheme fp16");
  return cures;
}

LogicalResult litefit::checkAccuracy(const BuiltModel &model,
                                     const Verdict &verdict,
                                     Evaluator &evaluator,
                                     const CompileOptions &options) {
  Location loc = model.module.get().getLoc();
  const Comparison &error = verdict.error;
  if (!error.failure.empty())
    return emitError(loc) << "once quantized, the model fails " << error.failure
                          << "; "
                          << llvm::join(findCures(options, {}), ", or ");
  const PartError &worst = verdict.worst;
  // A user who names a lower figure has accepted it.
  if (!model.prepared || worst.getSqnr() >= usableSqnr ||
      options.budget.minSqnr)
    return success();
  bool refuses = worst.getSqnr() < uselessSqnr && !options.allowPoorAccuracy;

  // Finding the causes would take a fast compile longer than all the rest.
  FailureOr<Diagnosis> diagnosis = Diagnosis();
  if ((refuses || options.effort != Effort::Fast) &&
      failed(diagnosis = diagnose(*model.prepared, evaluator, error)))
    return failure();

  InFlightDiagnostic message = refuses ? emitError(loc) : emitWarning(loc);
  message << llvm::formatv("accuracy is {0}: {1} has an SQNR of {2:f1} dB",
                           refuses ? "too poor to use" : "poor", worst.name,
                           worst.getSqnr());
  if (!diagnosis->tensors.empty())
    message << "; most of the error comes from the "
            << (diagnosis->isFromWeights ? "weights " : "activations ")
            << diagnosis->tensors;
  SmallVector<StringRef> cures = findCures(options, *diagnosis);
  if (!options.accuracy.fullEffort)
    cures.push_back("try --effort full");
  if (refuses)
    cures.push_back("accept it with --allow-poor-accuracy");
  message << "; " << llvm::join(cures, ", or ");
  return failure(refuses);
}

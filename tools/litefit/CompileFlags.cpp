//===- CompileFlags.cpp - The flags of litefit compile --------------------===//

#include "Flags.h"

using namespace litefit;

static constexpr StringLiteral calibrationNames[] = {
    "auto", "minmax", "average-minmax", "percentile", "mse"};

static FlagParser storeRange(std::optional<tfl::Range> &range) {
  return parseNumbers([&](ArrayRef<float> ends) {
    if (ends.size() != 2 || ends[0] >= ends[1])
      return "give two numbers, the lower first, as in -6,6";
    range = {ends[0], ends[1]};
    return "";
  });
}

static FlagParser disableTechniques(AccuracyOptions &accuracy) {
  SmallVector<StringLiteral> names = {"all"};
  llvm::append_range(names, techniqueNames);
  return parseChoices(names, [&](size_t index) {
    index == 0 ? accuracy.disabled.set() : accuracy.disabled.set(index - 1);
  });
}

static FlagParser storeRelease(std::optional<llvm::VersionTuple> &release) {
  return parseText([&](StringRef value) -> std::string {
    if (!release.emplace().tryParse(value) && release->getMinor())
      return "";
    return ("'" + value + "' is not a release such as 2.14").str();
  });
}

static std::string describeTechniques() {
  constexpr size_t width = 52;
  std::string text = "Accuracy techniques to leave out: all, or any of";
  size_t column = width;
  for (StringRef name : techniqueNames) {
    bool fits = (column += name.size() + 2) <= width;
    column = fits ? column : name.size() + 1;
    text += ((fits ? " " : "\n") + name + ",").str();
  }
  text.pop_back();
  return text;
}

static void addQuantizeFlags(Command &command, CompileOptions &options) {
  static const std::string techniques = describeTechniques();
  QuantizeOptions &quantize = options.quantize;
  command.add(
      "Quantization",
      {{"--scheme", "NAME",
        "int8, int16x8, w4a8, dynamic, w8, w4, fp16, or keep,\nwhich only "
        "simplifies. By default int8, with the ops\nwidened that need it",
        noteGiven(quantize.isSchemeGiven,
                  storeIn(quantize.scheme, schemeNames))},
       {"--effort", "LEVEL", "fast, full (default) or max",
        storeIn(options.effort, effortNames)},
       {"--integer-only", "", "Fail rather than leave an op in float",
        storeIn(quantize.integerOnly)},
       {"--io-type", "TYPE", "float32 (default), int8, uint8 or int16",
        noteGiven(quantize.isIoTypeGiven,
                  storeIn(quantize.ioType, ioTypeNames))},
       {"--per-tensor", "", "One scale for each tensor of weights",
        storeIn(quantize.perTensor)},
       {"--block-size", "N", "For w4: a scale for each N weights, as in 32",
        parseInteger(32, 1 << 16,
                     [&](int64_t size) { quantize.blockSize = size; })},
       {"--recipe", "FILE", "Per-op rules: TOML, or litert-quantizer's JSON",
        storeIn(options.recipe)},
       {"--save-recipe", "FILE", "Write each op's precision, as a TOML recipe",
        storeIn(options.savedRecipe)},
       {"--runtime-version", "X.Y",
        "Keep to what this release of TensorFlow Lite runs",
        storeRelease(options.runtimeVersion)},
       {"--ranges", "FILE", "Statistics saved by calibrate; repeatable",
        appendTo(options.ranges), Flag::Repeatable},
       {"--default-range", "MIN,MAX", "For tensors without a measured range",
        storeRange(options.defaultRange)},
       {"--calibration", "METHOD",
        "auto (default), minmax, average-minmax, percentile or mse",
        storeIn(options.calibration, calibrationNames)},
       {"--disable", "NAME,...", techniques,
        disableTechniques(options.accuracy), Flag::Repeatable},
       {"--allow-poor-accuracy", "",
        "Write the model even under 5 dB, or from samples\nthat can't show its "
        "accuracy",
        storeIn(options.allowPoorAccuracy)}});
}

static void addPlaceFlags(Command &command, CompileOptions &options) {
  command.add(
      "Placement",
      {{"--target", "NAME|FILE",
        "cpu, xnnpack, gpu, ethos-u55, ethos-u65,\nethos-u85, edgetpu, "
        "qualcomm, tflite-micro or a\ntarget file; repeatable",
        appendTo(options.targets), Flag::Repeatable},
       {"--pin", "REGEX=DEVICE",
        "Run the ops with a matching name there; repeatable",
        appendTo(options.pins), Flag::Repeatable},
       {"--split", "DIR", "Also write a model for each stage, and plan.json",
        storeIn(options.splitFolder)}});
}

void litefit::addPipelineFlags(Command &command, CompileOptions &options) {
  addSampleFlags(command, options.samples);
  addQuantizeFlags(command, options);
  addBudgetFlags(command, options.budget);
  addPlaceFlags(command, options);
  addSimplifyFlags(command, options.simplify);
  command.setCheck([&] { return toString(validate(options)); });
}

void litefit::addCompileFlags(Command &command, CompileOptions &options) {
  command.add("Options", {getModelArgument(options.model),
                          {"-o,--output", "FILE",
                           "A .tflite, a .litertlm, or a C array as .cc or .h",
                           storeIn(options.output), Flag::Required},
                          getReportFlag(options.reports),
                          getThreadsFlag()});
  addPipelineFlags(command, options);
  command.add("Debugging",
              {{"--print-ir-after", "PASS",
                "Print the module after this pass, or after all; repeatable",
                appendTo(options.printIrAfter), Flag::Repeatable},
               {"--timing", "", "Print the time that each pass took",
                storeIn(options.timing)}});
}

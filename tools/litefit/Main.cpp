//===- Main.cpp - The litefit program -------------------------------------===//

#include "Driver/Commands.h"
#include "Driver/ExportSamples.h"
#include "Flags.h"
#include "Support/Exhaustion.h"
#include "Support/Files.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

using namespace litefit;

namespace {
/// A command, and what runs it once its flags are parsed.
struct Action {
  Command command;
  std::function<LogicalResult()> run;
};
} // namespace

/// A summary must not end up in a file that goes to standard output.
template <typename Options>
static raw_ostream &getSummaryStream(const Options &options) {
  bool isTaken = false;
  if constexpr (requires { options.output; })
    isTaken |= isStandardOutput(options.output);
  if constexpr (requires { options.savedRecipe; })
    isTaken |= isStandardOutput(options.savedRecipe);
  return isTaken ? llvm::errs() : llvm::outs();
}

/// Binds `run` to options that live as long as the action.
template <typename Options>
static Action makeAction(Command command,
                         void (*addFlags)(Command &, Options &),
                         LogicalResult (*run)(const Options &, raw_ostream &)) {
  auto options = std::make_shared<Options>();
  addFlags(command, *options);
  return {command, [=] { return run(*options, getSummaryStream(*options)); }};
}

static void addCalibrateFlags(Command &command, CalibrateOptions &options) {
  command.add("Options", {getModelArgument(options.model),
                          {"-o,--output", "FILE", "The statistics, as JSON",
                           storeIn(options.output), Flag::Required},
                          getThreadsFlag()});
  addSampleFlags(command, options.samples, /*areRequired=*/true);
  addSimplifyFlags(command, options.simplify);
}

static void addCompareFlags(Command &command, CompareOptions &options) {
  command.add("Options",
              {{"REFERENCE", "FILE", "The model to measure against",
                storeIn(options.reference), Flag::Required},
               {"CANDIDATE", "FILE", "The model to measure",
                storeIn(options.candidate), Flag::Required},
               {"--min-sqnr", "DB", "Fail if an output has a lower SQNR",
                storeIn(options.minSqnr)},
               {"--json", "", "Print JSON", storeIn(options.json)},
               getReportFlag(options.reports),
               getThreadsFlag()});
  addSampleFlags(command, options.samples, /*areRequired=*/true);
}

static void addInspectFlags(Command &command, InspectOptions &options) {
  command.add("Options", {getModelArgument(options.model),
                          {"--target", "NAME|FILE",
                           "Predict what runs on this device; repeatable",
                           appendTo(options.targets), Flag::Repeatable},
                          {"--json", "", "Print JSON", storeIn(options.json)}});
}

static void addSamplesFlags(Command &command, ExportSamplesOptions &options) {
  command.add("Options",
              {getModelArgument(options.model),
               {"-o,--output", "FILE", "The samples, or - for standard output",
                storeIn(options.output), Flag::Required},
               getThreadsFlag()});
  addSampleFlags(command, options.samples, /*areRequired=*/true);
}

/// Samples and tensors come and go by the megabyte. Handing each back to the
/// system would cost a page fault for every page of the next.
static void keepFreedMemory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

#ifdef __GLIBC__
/// oneDNN takes megabytes from this for each product. glibc's own asks for more
/// than the size, so it passes over the block that the last call freed, and the
/// heap grows with every layer. `malloc` finds that block.
extern "C" [[gnu::visibility("default")]] int posix_memalign( // NOLINT
    void **result, size_t alignment, size_t size) noexcept {
  if (!llvm::isPowerOf2_64(alignment) || alignment < sizeof(void *))
    return EINVAL;
  void *block = malloc(size);
  if (!llvm::isAddrAligned(llvm::Align(alignment), block)) {
    free(block);
    block = memalign(alignment, size);
  }
  if (!block)
    return ENOMEM;
  *result = block;
  return 0;
}
#endif

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  reportExhaustion();
  keepFreedMemory();
  llvm::setBugReportMsg("This crash is a bug in litefit; please report it.\n");

  CommandLine line("litefit fits a trained .tflite model to a device.",
                   LITEFIT_VERSION, R"(Examples:
  litefit compile model.tflite --data samples.npz -o model_int8.tflite
  litefit inspect model_int8.tflite
  litefit compile --help)");
  Action actions[] = {
      makeAction(line.addCommand("compile", "Simplify and quantize a model",
                                 R"(Examples:
  litefit compile model.tflite --data samples.npz -o int8.tflite
  litefit compile model.tflite --data photos/ --mean 127.5 --std 127.5 \
      --integer-only --io-type int8 -o model.cc
  litefit compile model.tflite --scheme w8 -o small.tflite
  litefit compile model.litertlm --data text.txt --scheme w4 -o small.litertlm)"),
                 addCompileFlags, compile),
      makeAction(line.addCommand("calibrate",
                                 "Save the statistics of a model on samples",
                                 R"(Example:
  litefit calibrate model.tflite --data a.npz -o a.json
  litefit calibrate model.tflite --data b.npz -o b.json
  litefit compile model.tflite --ranges a.json --ranges b.json -o int8.tflite)"),
                 addCalibrateFlags, calibrate),
      makeAction(line.addCommand("compare",
                                 "Measure one model's error against another",
                                 R"(Examples:
  litefit compare model.tflite int8.tflite --data test.npz --report report.html
  litefit compare model.tflite int8.tflite --data test.npz --min-sqnr 20)"),
                 addCompareFlags, compare),
      makeAction(line.addCommand("inspect", "Show what a model is made of",
                                 R"(Example:
  litefit inspect model.tflite --target ethos-u55)"),
                 addInspectFlags, inspect),
      makeAction(line.addCommand("samples",
                                 "Write samples as a model is given them",
                                 R"(Example:
  litefit samples model.tflite --data photos/ --mean 0 --std 255 -o ready.bin)"),
                 addSamplesFlags, exportSamples)};

  if (std::optional<int> status = line.parse(argc, argv))
    return *status;
  const Action *chosen = llvm::find_if(
      actions, [](const Action &action) { return action.command.isChosen(); });
  LogicalResult result = chosen->run();
  llvm::outs().flush();
  if (std::error_code code = llvm::outs().error()) {
    llvm::outs().clear_error();
    llvm::WithColor::error(llvm::errs(), "litefit")
        << "can't write to standard output: " << code.message() << '\n';
    return 1;
  }
  return failed(result);
}

//===- PipelineFuzzer.cpp - Compiles a .tflite ----------------------------===//

#include "Dialect/Values.h"
#include "Driver/Commands.h"
#include "Flatbuffer/Import.h"
#include "Fuzzer.h"
#include "llvm/Support/FileSystem.h"

using namespace litefit;

/// An .npy of four samples.
static std::string makeSamples(Type type) {
  std::string shape = "4,";
  int64_t count = 4;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (int64_t size : tensor.getShape()) {
      size = size < 0 ? 1 : size;
      shape += std::to_string(size) + ",";
      count *= size;
    }
  std::string header =
      "{'descr':'<f4','fortran_order':False,'shape':(" + shape + ")}";
  header.resize(246, ' ');
  std::string file = std::string("\x93NUMPY\1\0\xf6\0", 10) + header;
  bool isInteger = getElementTypeOrSelf(type).isInteger();
  for (int64_t i = 0; i < count; ++i) {
    float value = isInteger ? i % 2 : std::sin(i * 1.7);
    file.append(reinterpret_cast<const char *>(&value), sizeof(value));
  }
  return file;
}

/// A folder with a file for each input, if they are named x0, x1 and so on.
static std::string writeSamples(ModuleOp module) {
  std::string folder = fuzz::getScratchPath("samples");
  (void)llvm::sys::fs::remove_directories(folder);
  (void)llvm::sys::fs::create_directory(folder);
  for (BlockArgument input : tfl::getEntryPoints(module).front().getArguments())
    fuzz::writeScratchFile(
        llvm::formatv("samples/x{0}.npy", input.getArgNumber()).str(),
        makeSamples(input.getType()));
  return folder;
}

/// From the lowest, the bits of `choice` are: the scheme (3), whether there are
/// samples, full effort, and the target (3).
void fuzz::run(StringRef content, uint8_t choice) {
  std::unique_ptr<MLIRContext> context = makeContext();
  OwningOpRef<ModuleOp> module = import(content, context.get());
  if (!module || !isSmall(*module))
    return;

  CompileOptions options;
  options.model = writeScratchFile("model.tflite", content);
  options.output = getScratchPath("output.tflite");
  options.reports = {getScratchPath("report.json")};
  options.quantize.scheme = Scheme(choice & 7);
  if (choice & 8)
    options.samples.data.paths = {writeSamples(*module)};
  else
    options.defaultRange = {-6, 6};
  options.effort = choice & 16 ? Effort::Full : Effort::Fast;
  const char *targets[] = {"xnnpack", "gpu", "edgetpu", "ethos-u55",
                           "tflite-micro"};
  if (unsigned target = choice >> 5; target >= 3)
    options.targets = {targets[target - 3]};

  (void)llvm::sys::fs::remove(options.output);
  if (succeeded(compile(options, llvm::nulls())))
    require(bool(importModel(options.output, context.get())),
            "a compiled model imports");
  else
    require(!llvm::sys::fs::exists(options.output), "a failure leaves no file");
}

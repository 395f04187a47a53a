//===- Placement.cpp - What --target adds to a command --------------------===//

#include "Driver/Placement.h"

#include "Dialect/Precision.h"
#include "Flatbuffer/ModelFile.h"
#include "Place/Memory.h"
#include "Place/Passes.h"
#include "Place/Split.h"
#include "Quantize/TypedCopy.h"
#include "Report/Text.h"
#include "Support/Error.h"
#include "Support/Files.h"
#include "Targets/PlacementReport.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace litefit;

/// Why `op` should have int8 instead of `precision`: a device that is short of
/// types takes only that.
static std::optional<std::string>
findPrecisionLimit(Operation *op, tfl::PrecisionAttr precision,
                   const Platform &platform) {
  auto int8 = tfl::getPrecision(op->getContext(), tfl::NumberFormat::Int8,
                                tfl::NumberFormat::Int8);
  if (precision == int8 || tfl::getBits(precision.getActivations()) > 16)
    return std::nullopt;
  for (const Target &device : platform.getDevices()) {
    if (!device.isIntegerOnly() && !device.isMicrocontroller())
      continue;
    std::optional<std::string> broken =
        device.findBrokenLimit(TypedCopy(op, precision).get());
    if (!broken)
      break;
    if (device.supports(TypedCopy(op, int8).get()))
      return device.getName().str() + " " + *broken;
  }
  return std::nullopt;
}

LogicalResult litefit::obeyTargets(const Platform &platform,
                                   QuantizeOptions &options, Job &job) {
  for (const Target &device : platform.getDevices())
    if (device.isIntegerOnly() && !needsRanges(options.scheme) &&
        options.scheme != Scheme::Keep)
      return job.check(makeError(
          "{0} runs only integer ops, and --scheme {1} leaves the activations "
          "in float; use int8",
          device.getName(), schemeNames[int(options.scheme)]));

  options.preferInteger |= platform.isIntegerOnly();
  options.veto = [platform, earlier = std::move(options.veto)](
                     Operation *op, tfl::PrecisionAttr precision) {
    std::optional<std::string> reason;
    if (earlier)
      reason = earlier(op, precision);
    return reason ? reason : findPrecisionLimit(op, precision, platform);
  };
  return success();
}

LogicalResult litefit::placeModel(ModuleOp module,
                                  const CompileOptions &options) {
  PassManager passes(module.getContext());
  buildPlacePipeline(passes, {.targets = options.targets,
                              .pins = options.pins,
                              .willSplit = !options.splitFolder.empty(),
                              .integerOnly = options.quantize.integerOnly});
  return passes.run(module);
}

static void printStages(ArrayRef<SplitModel::File> stages, StringRef planPath,
                        raw_ostream &out) {
  constexpr size_t mostListed = 8;
  out << "That is for the single file. Split into "
      << formatCount(stages.size(), "stage") << ", as " << toPrintable(planPath)
      << " says:\n";
  for (const SplitModel::File &stage : stages.take_front(mostListed))
    out << "  " << stage.device << ": " << formatCount(stage.ops, "op") << ", "
        << formatPredictedTime(stage.microseconds, stage.isEstimate) << '\n';
  if (stages.size() > mostListed)
    out << "  and " << stages.size() - mostListed << " more\n";
}

LogicalResult litefit::writeStages(ModuleOp module, const Platform &platform,
                                   StringRef folder,
                                   ArrayRef<std::string> inputs,
                                   std::vector<std::string> outputs, Job &job,
                                   raw_ostream &summary) {
  FailureOr<SplitModel> split = splitIntoStages(module, platform);
  if (failed(split))
    return failure();
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return job.check(makeError("can't make the folder '{0}' for --split: {1}",
                               folder, error.message()));

  auto getPath = [&](StringRef name) {
    SmallString<128> path(folder);
    llvm::sys::path::append(path, name);
    return std::string(path);
  };
  std::vector<std::string> paths;
  for (const SplitModel::File &file : split->files)
    paths.push_back(getPath(file.name));
  paths.push_back(getPath("plan.json"));
  llvm::append_range(outputs, paths);
  if (failed(job.checkOutputs(outputs, inputs)))
    return failure();

  // An old plan must not be left to describe new stages if a write fails.
  llvm::sys::fs::remove(paths.back());
  for (auto [file, path] : llvm::zip_first(split->files, paths))
    if (failed(writeModelFile(*file.module, path)))
      return failure();
  printStages(split->files, paths.back(), summary);
  llvm::json::Value plan = std::move(split->plan);
  return job.check(
      writeFile(paths.back(), llvm::formatv("{0:2}\n", plan).str()));
}

llvm::json::Object litefit::describePlacement(ModuleOp module,
                                              const Platform &platform) {
  llvm::json::Object report = PlacementReport(module, platform).toJSON();
  if (platform.isMicrocontroller())
    report["peak_activation_bytes"] = getPeakActivationBytes(module);
  return report;
}

void litefit::printPlacement(ModuleOp module, const Platform &platform,
                             raw_ostream &out, size_t mostReasons) {
  PlacementReport(module, platform).print(out, mostReasons);
  if (!platform.isMicrocontroller())
    return;
  uint64_t peak = getPeakActivationBytes(module);
  out << "Peak activation memory: " << formatBytes(peak) << " (" << peak
      << " bytes)"
      << (hasDynamicSizes(module) ? ", were each dynamic size 1" : "") << '\n';
}

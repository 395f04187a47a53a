//===- Compile.cpp - litefit compile --------------------------------------===//

#include "Compare/ComparisonReport.h"
#include "Driver/BundleOutput.h"
#include "Driver/Commands.h"
#include "Driver/Instrumentation.h"
#include "Driver/Job.h"
#include "Driver/Pipeline/AppliedScheme.h"
#include "Driver/Pipeline/Passes.h"
#include "Driver/Placement.h"
#include "Driver/Reports.h"
#include "Driver/Stages.h"
#include "Flatbuffer/ModelFile.h"
#include "Place/Runs.h"
#include "Support/Error.h"
#include "Support/Files.h"

using namespace litefit;

namespace {
/// Reads the model, runs the pipeline on it, and writes the files. Each step
/// returns failure once it has said why.
class Compilation {
public:
  explicit Compilation(const CompileOptions &options) : options(options) {}

  LogicalResult run(raw_ostream &out) {
    if (failed(checkPaths()) ||
        failed(job.check(CompileState::create(options).moveInto(state))) ||
        failed(runPipeline()) || failed(checkPaths()) ||
        failed(writePlacement()) || failed(measureForPage()) ||
        failed(write()) || failed(job.check(transaction.commit())))
      return failure();
    state->report.printSummary(out);
    return success();
  }

private:
  std::vector<std::string> getInputPaths() const;
  std::vector<std::string> getOutputPaths() const;
  LogicalResult checkPaths();
  LogicalResult openBundle();
  LogicalResult runPipeline();
  LogicalResult writePlacement();
  LogicalResult measureForPage();
  LogicalResult write();

  const CompileOptions &options;
  Job job;
  OutputTransaction transaction;
  std::shared_ptr<CompileState> state;
  OwningOpRef<ModuleOp> module;
  std::optional<BundleOutput> bundle;
  /// What the summary predicts times for.
  std::optional<Platform> timedOn;
};
} // namespace

std::vector<std::string> Compilation::getInputPaths() const {
  std::vector<std::string> inputs = {options.model, options.recipe,
                                     options.samples.data.labelsPath,
                                     options.samples.data.tokenizerPath};
  llvm::append_range(inputs, options.samples.data.paths);
  llvm::append_range(inputs, options.ranges);
  llvm::append_range(inputs, options.targets);
  return inputs;
}

std::vector<std::string> Compilation::getOutputPaths() const {
  std::vector<std::string> outputs = options.reports;
  outputs.push_back(options.output);
  if (!options.savedRecipe.empty())
    outputs.push_back(options.savedRecipe);
  return outputs;
}

/// Runs again once folders and the files that others name have been read.
LogicalResult Compilation::checkPaths() {
  return job.checkOutputs(getOutputPaths(), getInputPaths());
}

LogicalResult Compilation::openBundle() {
  const Bundle *source = job.getBundle();
  if (!source && StringRef(options.output).ends_with_insensitive(".litertlm"))
    return job.check(
        makeError("{0}: only a bundle compiles to a bundle, and {1} "
                  "is none; name a .tflite",
                  options.output, options.model));
  if (!source)
    return success();
  if (source->find(Bundle::Kind::Weights))
    return job.check(
        makeError("{0}: its weights lie in a section of their own, "
                  "which litefit doesn't read; export it with the "
                  "weights in the model",
                  options.model));
  useBundledTokenizer(state->options.samples, options.model);
  return keepsBundle(options.output)
             ? bundle.emplace(*source, job).compileOthers(state->options)
             : success();
}

LogicalResult Compilation::runPipeline() {
  if (!(module = job.readModel(options.model)) || failed(openBundle()))
    return failure();
  // A C array is not for stock LiteRT, and `keep` has nothing to compare.
  if (state->platform ||
      (options.quantize.scheme != Scheme::Keep && !isCArray(options.output))) {
    timedOn = state->platform ? *state->platform
                              : llvm::cantFail(Platform::load(stockTarget));
    state->report.time = {.source = predictTime(*module, *timedOn),
                          .isStock = !state->platform,
                          .isEstimate = timedOn->hasEstimatedCosts()};
  }
  // Simplification widens the weights of a model that came quantized.
  state->report.sourceIsFloat =
      llvm::all_of(findSchemes(*module),
                   [](Scheme scheme) { return scheme == Scheme::Fp16; });
  PassManager passes(module->getContext());
  // The last pass verifies the result.
  passes.enableVerifier(false);
  instrument(passes, options);
  buildCompilePipeline(passes, state);
  return passes.run(*module);
}

LogicalResult Compilation::writePlacement() {
  if (!state->platform)
    return success();
  const Platform &platform = *state->platform;
  state->report.sections["placement"] = describePlacement(*module, platform);
  llvm::raw_string_ostream text(state->report.sectionsText);
  printPlacement(*module, platform, text, /*mostReasons=*/8);
  if (options.splitFolder.empty())
    return success();
  return writeStages(*module, platform, options.splitFolder, getInputPaths(),
                     getOutputPaths(), job, text);
}

LogicalResult Compilation::measureForPage() {
  if (!includesPage(options.reports))
    return success();
  ModuleOp floatModel = *state->prepared;
  llvm::json::Object &sections = state->report.sections;
  if (floatModel && state->evaluator) {
    FailureOr<TensorErrors> errors =
        compareTensors(floatModel, *module, state->evaluator->getSamples(),
                       /*mayBeRescaled=*/false);
    if (failed(errors))
      return failure();
    for (auto &[key, value] : describeTensors(*errors, *module))
      sections[key] = std::move(value);
  }
  return addPrediction(sections, *module, floatModel, options.targets, job);
}

LogicalResult Compilation::write() {
  SmallVector<CMacro> macros;
  if (isCArray(options.output))
    macros = getArenaMacros(*module, state->platform);
  if (failed(bundle ? bundle->write(*module, options.output)
                    : writeModelFile(*module, options.output, {}, macros)))
    return failure();
  if (!options.savedRecipe.empty() &&
      failed(job.check(
          writeFile(options.savedRecipe, getRecordedChoices(*module)))))
    return failure();

  CompileReport &report = state->report;
  report.modelPath = options.model;
  report.modelBytes = getFileSize(options.model);
  report.outputPath = options.output;
  report.outputBytes = getModelForm(options.output) == ModelForm::Flatbuffer
                           ? transaction.getSize(options.output)
                           : getExportedSize(*module).value_or(0);
  report.effort = effortNames[int(options.effort)];
  report.warnings = job.getWarnings();
  report.notes = job.getNotes();
  report.describe(*module);
  if (timedOn)
    report.time->output = predictTime(*module, *timedOn);
  if (options.reports.empty())
    return success();
  addOps(report.sections, *module);
  return writeReports(options.reports, report.toJSON(), job);
}

LogicalResult litefit::compile(const CompileOptions &options,
                               raw_ostream &out) {
  return Compilation(options).run(out);
}

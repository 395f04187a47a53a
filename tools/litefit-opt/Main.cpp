//===- Main.cpp - litefit-opt runs passes on a model ----------------------===//

#include "Dialect/TFLDialect.h"
#include "Driver/Registration.h"
#include "Support/Files.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/ToolUtilities.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

using namespace litefit;
namespace cl = llvm::cl;

static cl::opt<std::string> inputPath(cl::Positional, cl::init("-"),
                                      cl::desc("<model>"));
static cl::opt<std::string> outputPath("o", cl::init("-"),
                                       cl::desc("Where to write the model"),
                                       cl::value_desc("file"));
static cl::opt<bool>
    splitInput("split-input-file",
               cl::desc("Treat each part of a text, between lines of "
                        "'// -----', as a model of its own"));
static cl::opt<bool> verifyDiagnostics(
    "verify-diagnostics",
    cl::desc("Compare diagnostics with the text's expected-* comments"));

static LogicalResult runPasses(ModuleOp module,
                               const PassPipelineCLParser &passes) {
  PassManager manager(module.getContext());
  auto reportError = [&](const Twine &message) {
    return LogicalResult(module.emitError(message));
  };
  if (failed(applyPassManagerCLOptions(manager)) ||
      failed(passes.addToPipeline(manager, reportError)))
    return failure();
  return manager.run(module);
}

static LogicalResult processText(std::unique_ptr<llvm::MemoryBuffer> text,
                                 const PassPipelineCLParser &passes,
                                 raw_ostream &out) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<tfl::TFLDialect>();
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(text), SMLoc());
  auto process = [&] {
    auto module = parseSourceFile<ModuleOp>(sources, &context);
    if (!module || failed(runPasses(*module, passes)))
      return failure();
    module->print(out);
    return success();
  };
  if (!verifyDiagnostics) {
    SourceMgrDiagnosticHandler handler(sources, &context);
    return process();
  }
  SourceMgrDiagnosticVerifierHandler handler(sources, &context);
  (void)process();
  return handler.verify();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  registerAllPasses();
  registerAsmPrinterCLOptions();
  registerPassManagerCLOptions();
  PassPipelineCLParser passes("", "Passes to run");
  cl::ParseCommandLineOptions(argc, argv, "Runs litefit's passes on a model\n");

  llvm::ExitOnError exitOnError("error: ");
  auto input = exitOnError(
      llvm::errorOrToExpected(llvm::MemoryBuffer::getFileOrSTDIN(inputPath)));
  std::string output;
  llvm::raw_string_ostream stream(output);
  auto process = [&](std::unique_ptr<llvm::MemoryBuffer> text,
                     raw_ostream &out) {
    return processText(std::move(text), passes, out);
  };
  StringRef marker = splitInput ? kDefaultSplitMarker : "";
  if (failed(splitAndProcessBuffer(std::move(input), process, stream, marker,
                                   marker)))
    return 1;
  exitOnError(writeFile(outputPath, output));
}

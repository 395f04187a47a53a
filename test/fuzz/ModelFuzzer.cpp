//===- ModelFuzzer.cpp - Reads a .tflite, and what is written from it -----===//

#include "Flatbuffer/Export.h"
#include "Flatbuffer/ModelFile.h"
#include "Fuzzer.h"
#include "llvm/Support/SourceMgr.h"

using namespace litefit;
using namespace mlir;

void fuzz::run(StringRef content, uint8_t choice) {
  std::unique_ptr<MLIRContext> context = makeContext();
  OwningOpRef<ModuleOp> module = import(content, context.get());
  if (!module)
    return;

  std::string copy;
  llvm::raw_string_ostream os(copy);
  if (choice & 1) {
    printModel(*module, os);
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(copy), SMLoc());
    require(bool(parseModel(sources, context.get())), "printed text parses");
  } else if (succeeded(exportModel(*module, os, {bool(choice & 2)}))) {
    require(bool(import(copy, context.get())), "an exported model imports");
  }
}

//===- Fuzzer.h - What the fuzzers share ----------------------------------===//

#ifndef LITEFIT_TEST_FUZZ_FUZZER_H
#define LITEFIT_TEST_FUZZ_FUZZER_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace litefit::fuzz {

/// Each fuzzer defines this. The input is a file's content and then one byte,
/// `choice`, that says what to do with it.
void run(llvm::StringRef content, uint8_t choice);

/// The path of `name` in a folder that lasts as long as the process.
std::string getScratchPath(llvm::StringRef name);
std::string writeScratchFile(llvm::StringRef name, llvm::StringRef content);

/// Without threads, and silent.
std::unique_ptr<mlir::MLIRContext> makeContext();

mlir::OwningOpRef<mlir::ModuleOp> import(llvm::StringRef content,
                                         mlir::MLIRContext *context);

/// Whether its tensors are small enough to be worked on many times a second.
bool isSmall(mlir::ModuleOp module);

/// Ends the process as a finding unless `holds`.
void require(bool holds, const char *claim);

} // namespace litefit::fuzz

#endif // LITEFIT_TEST_FUZZ_FUZZER_H

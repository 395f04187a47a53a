//===- ModelFile.h - Models on disk, in the form their extension names ----===//

#ifndef LITEFIT_FLATBUFFER_MODELFILE_H
#define LITEFIT_FLATBUFFER_MODELFILE_H

#include "Flatbuffer/CArray.h"
#include "Flatbuffer/Export.h"
#include "mlir/IR/OwningOpRef.h"

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace litefit {

/// The forms of a model, as the extension of a path names them.
enum class ModelForm { Flatbuffer, Text, CSource, CHeader };
ModelForm getModelForm(llvm::StringRef path);
inline bool isCArray(llvm::StringRef path) {
  ModelForm form = getModelForm(path);
  return form == ModelForm::CSource || form == ModelForm::CHeader;
}

/// Parses and checks the MLIR text in the main buffer of `sources`.
mlir::OwningOpRef<mlir::ModuleOp> parseModel(const llvm::SourceMgr &sources,
                                             mlir::MLIRContext *context);

/// Prints MLIR text that keeps the tensors' names.
void printModel(mlir::ModuleOp module, llvm::raw_ostream &os);

/// Reads MLIR text from a .mlir, and a .tflite from any other path. Emits an
/// error and returns null if it can't.
mlir::OwningOpRef<mlir::ModuleOp> readModelFile(llvm::StringRef path,
                                                mlir::MLIRContext *context);

/// Writes MLIR text to a .mlir, a C array to a .cc, .cpp, .c or .h, and a
/// .tflite to any other path. The file is whole or absent.
mlir::LogicalResult writeModelFile(mlir::ModuleOp module, llvm::StringRef path,
                                   ExportOptions options = {},
                                   llvm::ArrayRef<CMacro> macros = {});

} // namespace litefit

#endif // LITEFIT_FLATBUFFER_MODELFILE_H

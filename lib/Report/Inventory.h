//===- Inventory.h - What a model is made of ------------------------------===//

#ifndef LITEFIT_REPORT_INVENTORY_H
#define LITEFIT_REPORT_INVENTORY_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

#include <map>

namespace litefit {

/// A model's operators, counted. QUANTIZE and DEQUANTIZE have the precision
/// "conversion".
struct OpCounts {
  static OpCounts count(mlir::ModuleOp module);

  /// By precision, then by operator.
  std::map<std::string, std::map<std::string, size_t>> counts;

  /// `{"int8": 12, ...}`
  llvm::json::Object toJSON() const;
  /// "12 int8, 1 float32, 2 conversions"
  std::string summarize() const;
};

/// The entry points of `module`, with the name, shape, type and quantization of
/// each input and output.
llvm::json::Array describeSignatures(mlir::ModuleOp module);

/// What `litefit inspect` shows of a model whose file has `bytes`.
llvm::json::Object describeModel(mlir::ModuleOp module, uint64_t bytes);
void printModel(mlir::ModuleOp module, uint64_t bytes, llvm::raw_ostream &os);

} // namespace litefit

#endif // LITEFIT_REPORT_INVENTORY_H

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

/// Each operator's place among those of all subgraphs, in the file's order.
using OpNumbers = llvm::DenseMap<mlir::Operation *, size_t>;
OpNumbers numberOps(mlir::ModuleOp module);

/// The operators in that order, each with the numbers of those that it reads.
llvm::json::Array describeOps(mlir::ModuleOp module);

llvm::json::Object describeFile(llvm::StringRef path, uint64_t bytes);
llvm::json::Object describeTensor(llvm::StringRef name, mlir::Value value);
/// "int8 [1, 16]"
std::string formatType(mlir::Value value);

/// The entry points of `module`, with the name, shape, type and quantization of
/// each input and output.
llvm::json::Array describeSignatures(mlir::ModuleOp module);

/// What `litefit inspect` shows of a model whose file has `bytes`.
llvm::json::Object describeModel(mlir::ModuleOp module, uint64_t bytes);
void printModel(mlir::ModuleOp module, uint64_t bytes, llvm::raw_ostream &os);

} // namespace litefit

#endif // LITEFIT_REPORT_INVENTORY_H

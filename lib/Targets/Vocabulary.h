//===- Vocabulary.h - What a target file can ask about an op --------------===//

#ifndef LITEFIT_TARGETS_VOCABULARY_H
#define LITEFIT_TARGETS_VOCABULARY_H

#include "Targets/Datum.h"
#include "llvm/ADT/StringMap.h"

namespace litefit {

struct TargetDescription;

/// An op, and the target that asks about it.
struct Subject {
  mlir::Operation *op;
  const TargetDescription &target;
};

using Fact = Datum (*)(const Subject &);
using Property = Datum (*)(mlir::Value tensor, const Subject &);

/// A name that stands for something of the op: `weights`, `macs`.
struct NamedFact {
  llvm::StringLiteral name;
  Fact read;
};

/// A name that may follow a tensor and a dot: `shape`, `scale`.
struct NamedProperty {
  llvm::StringLiteral name;
  Property read;
};

llvm::ArrayRef<NamedFact> getFacts();
llvm::ArrayRef<NamedProperty> getProperties();

/// The option field `name` of the op, or its default.
Datum getOption(const Subject &subject, llvm::StringRef name);

/// The builtin ops that litefit understands, each with its option fields.
const llvm::StringMap<std::vector<std::string>> &getKnownOps();

/// The operand that holds the op's data, as opposed to axes, sizes or weights.
/// Null if it has no operand.
mlir::Value getMainInput(mlir::Operation *op);

/// The stored type of a tensor's elements, in the words of `getTypeNames`.
llvm::StringRef getTypeName(mlir::Type tensor);
llvm::ArrayRef<llvm::StringRef> getTypeNames();

/// A dynamic dimension counts as 1, which is what the runtime starts with.
double estimateBytes(mlir::Type tensor);

} // namespace litefit

#endif // LITEFIT_TARGETS_VOCABULARY_H

//===- Expression.h - The language of limits and cost terms ---------------===//

#ifndef LITEFIT_TARGETS_EXPRESSION_H
#define LITEFIT_TARGETS_EXPRESSION_H

#include "Targets/Vocabulary.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

namespace litefit {

/// What an expression may name besides the vocabulary.
struct Scope {
  /// The option fields of the ops that it will be asked about.
  llvm::ArrayRef<llvm::StringRef> options;
  /// The file's own names, each with the text that it stands for.
  const llvm::StringMap<std::string> &definitions;
};

/// A formula about one op, such as `stride_h <= 3 or padding == 'VALID'`.
/// docs/targets.md defines the language.
struct Expression {
  enum class Kind {
    Number,
    /// `text` without its quotes.
    Word,
    List,
    /// A name of the vocabulary, read by `fact`.
    Fact,
    /// The op's attribute named `text`.
    Option,
    /// One of the file's own names, for the only operand.
    Definition,
    /// `property` of the only operand.
    Property,
    /// A function or an operator, applied by `function`.
    Call,
    Comparison,
    And,
    Or,
    Not,
  };
  using Function = Datum (*)(llvm::ArrayRef<Datum> arguments);

  static llvm::Expected<Expression> parse(llvm::StringRef text,
                                          const Scope &scope);

  Datum evaluate(const Subject &subject) const;
  bool holds(const Subject &subject) const { return evaluate(subject).holds(); }

  /// The values that a condition was decided on: "stride_h is 4 and padding is
  /// VALID".
  std::string explain(const Subject &subject) const;

  Kind kind;
  std::string text;
  std::vector<Expression> operands;
  double number = 0;
  Fact fact = nullptr;
  Property property = nullptr;
  Function function = nullptr;
};

/// A function of the language, or an operator under its symbol.
struct Builtin {
  llvm::StringLiteral name;
  unsigned minArguments, maxArguments;
  Expression::Function function;
};

llvm::ArrayRef<Builtin> getFunctions();
llvm::ArrayRef<Builtin> getOperators();

} // namespace litefit

#endif // LITEFIT_TARGETS_EXPRESSION_H

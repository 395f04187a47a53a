//===- Datum.h - A value in a target file's expressions -------------------===//

#ifndef LITEFIT_TARGETS_DATUM_H
#define LITEFIT_TARGETS_DATUM_H

#include "mlir/IR/Value.h"

#include <string>
#include <variant>
#include <vector>

namespace litefit {

/// A truth value, a number, a word, a tensor, a list, or nothing: what an
/// absent operand or an index out of range gives. Operators turn nothing into
/// nothing, which is false.
class Datum {
public:
  using List = std::vector<Datum>;

  Datum() = default;
  Datum(bool truth) : content(truth) {}
  Datum(double number) : content(number) {}
  Datum(int64_t number) : content(static_cast<double>(number)) {}
  Datum(llvm::StringRef word) : content(word) {}
  Datum(mlir::Value tensor) : content(tensor) {}
  Datum(List list) : content(std::move(list)) {}
  Datum(const char *) = delete;

  template <typename Range>
  static Datum listOf(Range &&elements) {
    return List(elements.begin(), elements.end());
  }

  /// Null unless the datum holds a `T`.
  template <typename T>
  const T *getIf() const {
    return std::get_if<T>(&content);
  }
  bool isNothing() const { return getIf<std::monostate>(); }

  /// False, zero and nothing don't hold; a list holds if all its elements do.
  bool holds() const;
  bool equals(const Datum &other) const;

  /// Applies `function` to the datum or, through any nesting, to each element.
  Datum map(llvm::function_ref<Datum(const Datum &)> function) const;
  /// Likewise for two. Lists of different lengths give nothing.
  static Datum
  zip(const Datum &left, const Datum &right,
      llvm::function_ref<Datum(const Datum &, const Datum &)> function);
  void forEach(llvm::function_ref<void(const Datum &)> visit) const;

  std::string str() const;

private:
  std::variant<std::monostate, bool, double, llvm::StringRef, mlir::Value, List>
      content;
};

} // namespace litefit

#endif // LITEFIT_TARGETS_DATUM_H

//===- TomlTable.h - Reads a user's TOML file, strictly -------------------===//

#ifndef LITEFIT_TOML_TOMLTABLE_H
#define LITEFIT_TOML_TOMLTABLE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <optional>
#include <vector>

namespace litefit {

/// A table of a TOML file. A getter gives nothing for a key that is absent or
/// wrong. The file remembers its first error, with the line, so a reader takes
/// all it wants and then asks `takeError` once.
class TomlTable {
public:
  /// Messages name `origin`. The file's `version` must be from 1 to `version`.
  static llvm::Expected<TomlTable>
  parse(llvm::StringRef text, llvm::StringRef origin, unsigned version);

  llvm::Error takeError() const;
  /// Records an error at `key`, or at the table if it has no such key.
  void fail(llvm::StringRef key, const llvm::Twine &message) const;

  std::vector<llvm::StringRef> getKeys() const;
  bool has(llvm::StringRef key) const;
  /// Any other key is an error that lists these.
  void allowKeys(llvm::ArrayRef<llvm::StringRef> keys) const;

  std::optional<bool> getBool(llvm::StringRef key) const;
  /// Finite and not negative.
  std::optional<double> getNumber(llvm::StringRef key) const;
  std::optional<unsigned> getCount(llvm::StringRef key) const;
  std::optional<std::string> getString(llvm::StringRef key) const;
  std::optional<TomlTable> getTable(llvm::StringRef key) const;

  std::vector<double> getNumbers(llvm::StringRef key) const;
  /// An array of strings, or one string that holds words.
  std::vector<std::string> getWords(llvm::StringRef key) const;
  /// Likewise; a word that is not a choice is an error that lists them.
  std::vector<std::string>
  getChoices(llvm::StringRef key,
             llvm::ArrayRef<llvm::StringRef> choices) const;
  std::vector<std::string> getStrings(llvm::StringRef key) const;
  std::vector<TomlTable> getTables(llvm::StringRef key) const;

private:
  struct File;
  struct Node;

  explicit TomlTable(std::shared_ptr<const Node> node)
      : node(std::move(node)) {}

  std::shared_ptr<const Node> node;
};

} // namespace litefit

#endif // LITEFIT_TOML_TOMLTABLE_H

//===- TomlTable.cpp - Reads a user's TOML file, strictly -----------------===//

#include "Toml/TomlTable.h"

#include "Support/Error.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <toml++/toml.h>

using namespace litefit;
using llvm::StringRef;

struct TomlTable::File {
  std::string origin;
  toml::table root;
  std::string error;
};

struct TomlTable::Node {
  std::shared_ptr<File> file;
  const toml::table &table;

  const toml::node *find(StringRef key) const { return table.get(key); }
};

/// What follows the string that `text` starts with.
static StringRef skipString(StringRef text) {
  char mark = text.front();
  StringRef quote =
      text.take_front(text.take_front(3).count(mark) == 3 ? 3 : 1);
  text = text.substr(quote.size());
  while (!text.empty() && !text.consume_front(quote))
    text = text.substr(mark == '"' && text.front() == '\\' ? 2 : 1);
  // Quotes may end the content of a multi-line string.
  return quote.size() == 3 ? text.ltrim(mark) : text;
}

/// The parser and its destructors recurse once for each part of a dotted key.
/// The dots of a string don't count: a tensor's name may have thousands.
static llvm::Error checkKeyDepth(StringRef text, StringRef origin) {
  constexpr size_t mostParts = 32;
  size_t parts = 1;
  for (StringRef rest = text; !rest.empty();) {
    char next = rest.front();
    if (StringRef("\n,=").contains(next))
      parts = 1;
    if (next == '.' && ++parts > mostParts)
      return makeError("{0}:{1}: a dotted key has more than {2} parts", origin,
                       text.drop_back(rest.size()).count('\n') + 1, mostParts);
    if (next == '"' || next == '\'')
      rest = skipString(rest);
    else
      rest = rest.substr(next == '#' ? rest.find('\n') : 1);
  }
  return llvm::Error::success();
}

llvm::Expected<TomlTable> TomlTable::parse(StringRef text, StringRef origin,
                                           unsigned version) {
  if (llvm::Error error = checkKeyDepth(text, origin))
    return error;
  auto file = std::make_shared<File>(origin.str());
  try {
    file->root = toml::parse(text);
  } catch (const toml::parse_error &error) {
    return makeError("{0}:{1}: not valid TOML: {2}", origin,
                     error.source().begin.line, error.description());
  }
  TomlTable root(std::make_shared<Node>(file, file->root));
  std::optional<unsigned> found = root.getCount("version");
  if (!found)
    root.fail("version", "the file must begin with `version = " +
                             llvm::Twine(version) + "`");
  else if (*found < 1 || *found > version)
    root.fail("version", "this litefit reads files of version " +
                             llvm::Twine(version) + ", not " +
                             llvm::Twine(*found) + "; upgrade litefit");
  if (llvm::Error error = root.takeError())
    return error;
  return root;
}

llvm::Error TomlTable::takeError() const {
  if (node->file->error.empty())
    return llvm::Error::success();
  return makeError("{0}", node->file->error);
}

void TomlTable::fail(StringRef key, const llvm::Twine &message) const {
  const toml::node *place = has(key) ? node->find(key) : &node->table;
  if (node->file->error.empty())
    node->file->error =
        llvm::formatv("{0}:{1}: {2}", node->file->origin,
                      place->source().begin.line, message.str());
}

std::vector<StringRef> TomlTable::getKeys() const {
  std::vector<StringRef> keys;
  for (const auto &[key, value] : node->table)
    keys.emplace_back(key.str());
  return keys;
}

bool TomlTable::has(StringRef key) const { return node->find(key); }

void TomlTable::allowKeys(llvm::ArrayRef<StringRef> keys) const {
  for (StringRef key : getKeys())
    if (!llvm::is_contained(keys, key))
      fail(key, "unknown key '" + key + "'; the valid keys here are " +
                    llvm::join(keys, ", "));
}

/// What `convert` makes of `value`, the value of `key`, which must be `what`.
template <typename T, typename Convert>
static std::optional<T> read(const TomlTable &table, StringRef key,
                             const toml::node *value, StringRef what,
                             Convert convert) {
  if (!value)
    return std::nullopt;
  std::optional<T> result = convert(*value);
  if (!result)
    table.fail(key, "'" + key + "' must be " + what);
  return result;
}

template <typename T, typename Convert>
static std::vector<T> readArray(const TomlTable &table, StringRef key,
                                const toml::node *value, StringRef what,
                                Convert convert) {
  std::vector<T> results;
  if (value && !value->is_array())
    table.fail(key, "'" + key + "' must be " + what);
  else if (value)
    for (const toml::node &element : *value->as_array())
      if (std::optional<T> result =
              read<T>(table, key, &element, what, convert))
        results.push_back(std::move(*result));
  return results;
}

static std::optional<double> toNumber(const toml::node &value) {
  std::optional<double> number = value.value<double>();
  return number && std::isfinite(*number) && *number >= 0 ? number
                                                          : std::nullopt;
}

static std::optional<std::string> toString(const toml::node &value) {
  return value.value_exact<std::string>();
}

std::optional<bool> TomlTable::getBool(StringRef key) const {
  return read<bool>(
      *this, key, node->find(key), "true or false",
      [](const toml::node &value) { return value.value_exact<bool>(); });
}

std::optional<double> TomlTable::getNumber(StringRef key) const {
  return read<double>(*this, key, node->find(key), "a number, 0 or more",
                      toNumber);
}

std::optional<unsigned> TomlTable::getCount(StringRef key) const {
  return read<unsigned>(
      *this, key, node->find(key), "a whole number, 0 or more",
      [](const toml::node &value) {
        return value.is_integer() ? value.value<unsigned>() : std::nullopt;
      });
}

std::optional<std::string> TomlTable::getString(StringRef key) const {
  return read<std::string>(*this, key, node->find(key), "a string", toString);
}

std::vector<double> TomlTable::getNumbers(StringRef key) const {
  return readArray<double>(*this, key, node->find(key),
                           "an array of numbers, each 0 or more", toNumber);
}

std::vector<std::string> TomlTable::getStrings(StringRef key) const {
  return readArray<std::string>(*this, key, node->find(key),
                                "an array of strings", toString);
}

std::vector<std::string> TomlTable::getWords(StringRef key) const {
  if (!has(key) || !node->find(key)->is_string())
    return getStrings(key);
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(node->find(key)->as_string()->get(), words);
  return {words.begin(), words.end()};
}

std::vector<std::string>
TomlTable::getChoices(StringRef key, llvm::ArrayRef<StringRef> choices) const {
  std::vector<std::string> words = getWords(key);
  llvm::erase_if(words, [&](const std::string &word) {
    bool unknown = !llvm::is_contained(choices, word);
    if (unknown)
      fail(key, "'" + key + "' can't hold '" + word +
                    "'; the valid values are " + llvm::join(choices, ", "));
    return unknown;
  });
  return words;
}

static std::optional<const toml::table *> toTable(const toml::node &value) {
  return value.is_table() ? std::optional(value.as_table()) : std::nullopt;
}

std::optional<TomlTable> TomlTable::getTable(StringRef key) const {
  auto table = read<const toml::table *>(*this, key, node->find(key),
                                         "a table, [like this]", toTable);
  if (!table)
    return std::nullopt;
  return TomlTable(std::make_shared<Node>(node->file, **table));
}

std::vector<TomlTable> TomlTable::getTables(StringRef key) const {
  std::vector<TomlTable> tables;
  for (const toml::table *table : readArray<const toml::table *>(
           *this, key, node->find(key), "tables, [[like this]]", toTable))
    tables.push_back(TomlTable(std::make_shared<Node>(node->file, *table)));
  return tables;
}

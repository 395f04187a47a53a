//===- Steps.h - The steps that a tokenizer.json describes ----------------===//

#ifndef LITEFIT_TEXT_STEPS_H
#define LITEFIT_TEXT_STEPS_H

#include "Support/Error.h"
#include "Support/ShortName.h"
#include "Text/Regex.h"
#include "Text/Tokenizer.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"

namespace litefit::text {

/// A step's settings. One that is missing or of another type has its default.
class Settings {
public:
  explicit Settings(const llvm::json::Value *value)
      : object(value ? value->getAsObject() : nullptr) {}

  explicit operator bool() const { return object; }
  const llvm::json::Value *get(llvm::StringRef key) const {
    return object ? object->get(key) : nullptr;
  }
  llvm::StringRef getText(llvm::StringRef key,
                          llvm::StringRef otherwise = "") const {
    return get(key) ? get(key)->getAsString().value_or(otherwise) : otherwise;
  }
  bool getFlag(llvm::StringRef key, bool otherwise = false) const {
    return get(key) ? get(key)->getAsBoolean().value_or(otherwise) : otherwise;
  }
  llvm::ArrayRef<llvm::json::Value> getList(llvm::StringRef key) const {
    const llvm::json::Array *list = object ? object->getArray(key) : nullptr;
    if (!list)
      return {};
    return {list->data(), list->size()};
  }

  /// Its `pattern`, which is a string or a regular expression.
  llvm::Expected<Regex> getPattern() const {
    Settings pattern(get("pattern"));
    bool isLiteral = pattern.get("String");
    return Regex::compile(pattern.getText(isLiteral ? "String" : "Regex"),
                          isLiteral);
  }

  /// The error for a `kind` of step that litefit lacks.
  static llvm::Error refuse(llvm::StringRef kind, llvm::StringRef type) {
    return makeError("litefit doesn't implement the {0} '{1}'; give the "
                     "model's SentencePiece file with --tokenizer, or tokens "
                     "as arrays",
                     kind, shortenName(type));
  }

private:
  const llvm::json::Object *object;
};

/// None unless `value` is a token's number.
inline std::optional<int32_t> getId(const llvm::json::Value *value) {
  std::optional<int64_t> id = value ? value->getAsInteger() : std::nullopt;
  if (!id || *id < 0 || *id > INT32_MAX)
    return std::nullopt;
  return *id;
}

/// The same for the token `name`, which must have one.
inline llvm::Expected<int32_t> requireId(const llvm::json::Value *value,
                                         llvm::StringRef name) {
  if (std::optional<int32_t> id = getId(value))
    return *id;
  return makeError("the token '{0}' has no number", shortenName(name));
}

/// Removes the first character from `text`, which has one.
inline llvm::StringRef takeCharacter(llvm::StringRef &text) {
  llvm::StringRef first = text.take_front(llvm::getNumBytesForUTF8(text[0]));
  text = text.substr(first.size());
  return first;
}

/// Without the white space of Unicode at its start, or at its end.
llvm::StringRef trimStart(llvm::StringRef text);
llvm::StringRef trimEnd(llvm::StringRef text);

using Normalizer = std::function<llvm::Error(std::string &text)>;
/// Adds the words that `text` parts into. `isFirst` holds at a text's start.
using PreTokenizer = std::function<llvm::Error(
    llvm::StringRef text, bool isFirst, std::vector<std::string> &words)>;
/// Adds the tokens of one word.
using SubwordModel = std::function<void(llvm::StringRef word, Tokens &tokens)>;

/// Each adds the step's parts, in their order.
llvm::Error parseNormalizer(Settings step, std::vector<Normalizer> &steps);
llvm::Error parsePreTokenizer(Settings step, std::vector<PreTokenizer> &steps);
llvm::Expected<SubwordModel> parseSubwordModel(Settings model);

llvm::Expected<Tokenizer> parseTokenizerJson(llvm::StringRef text);

} // namespace litefit::text

#endif // LITEFIT_TEXT_STEPS_H

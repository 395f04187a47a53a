//===- TokenizerJson.cpp - Hugging Face's tokenizer.json ------------------===//

#include "Support/Json.h"
#include "Text/Steps.h"
#include "llvm/ADT/StringMap.h"

#include <set>

using namespace litefit;
using namespace litefit::text;
using namespace llvm;

namespace {
/// Tokens that are found in a text as they stand, such as <|im_start|>.
class AddedTokens {
public:
  struct Token {
    int32_t id;
    bool stripsBefore, stripsAfter;
  };
  void add(StringRef content, Token token);

  /// Adds those in `text` to `tokens`, and has `encode` add what lies between.
  Error split(StringRef text, Tokens &tokens,
              function_ref<Error(StringRef)> encode) const;

private:
  StringMap<Token> byContent;
  /// By their first byte, longest first.
  std::array<std::set<size_t, std::greater<>>, 256> lengths;
};

class Pipeline {
public:
  Error parse(Settings file);
  Expected<Tokens> encode(StringRef text) const;

private:
  Error normalize(std::string &text) const;
  Error encodeWords(StringRef text, bool isFirst, Tokens &tokens) const;

  /// Those that are sought before the text is normalized, and after.
  AddedTokens raw, normalized;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> preTokenizers;
  SubwordModel model;
};
} // namespace

void AddedTokens::add(StringRef content, Token token) {
  if (content.empty())
    return;
  byContent[content] = token;
  lengths[uint8_t(content.front())].insert(content.size());
}

Error AddedTokens::split(StringRef text, Tokens &tokens,
                         function_ref<Error(StringRef)> encode) const {
  for (size_t at = 0; at < text.size();) {
    auto found = byContent.end();
    for (size_t length : lengths[uint8_t(text[at])])
      if ((found = byContent.find(text.substr(at, length))) != byContent.end())
        break;
    if (found == byContent.end()) {
      ++at;
      continue;
    }
    auto [id, stripsBefore, stripsAfter] = found->second;
    StringRef before = text.take_front(at);
    if (Error error = encode(stripsBefore ? trimEnd(before) : before))
      return error;
    tokens.push_back(id);
    text = text.substr(std::exchange(at, 0) + found->getKeyLength());
    text = stripsAfter ? trimStart(text) : text;
  }
  return encode(text);
}

Error Pipeline::parse(Settings file) {
  if (!file.get("model"))
    return makeError("it describes no tokenizer; give tokenizer.json, and not "
                     "tokenizer_config.json or vocab.json");
  if (Error error =
          parseSubwordModel(Settings(file.get("model"))).moveInto(model))
    return error;
  if (Error error =
          parseNormalizer(Settings(file.get("normalizer")), normalizers))
    return error;
  if (Error error =
          parsePreTokenizer(Settings(file.get("pre_tokenizer")), preTokenizers))
    return error;

  for (const json::Value &value : file.getList("added_tokens")) {
    Settings added(&value);
    std::string content = added.getText("content").str();
    Expected<int32_t> id = requireId(added.get("id"), content);
    if (!id)
      return id.takeError();
    if (added.getFlag("single_word"))
      return Settings::refuse("option of added tokens", "single_word");
    bool isNormalized = added.getFlag("normalized");
    if (Error error = isNormalized ? normalize(content) : Error::success())
      return error;
    (isNormalized ? normalized : raw)
        .add(content, {*id, added.getFlag("lstrip"), added.getFlag("rstrip")});
  }
  return Error::success();
}

/// Each step may double the text.
static Error checkGrowth(size_t before, size_t after) {
  if (after <= 64 * before + 4096)
    return Error::success();
  return makeError("the tokenizer's steps make the text over 64 times as long");
}

Error Pipeline::normalize(std::string &text) const {
  size_t before = text.size();
  for (const Normalizer &step : normalizers) {
    if (Error error = step(text))
      return error;
    if (Error error = checkGrowth(before, text.size()))
      return error;
  }
  return Error::success();
}

Error Pipeline::encodeWords(StringRef text, bool isFirst,
                            Tokens &tokens) const {
  std::vector<std::string> words(!text.empty(), text.str());
  for (const PreTokenizer &step : preTokenizers) {
    for (const std::string &word : std::exchange(words, {}))
      if (Error error = step(word, isFirst && words.empty(), words))
        return error;
    size_t size = 0;
    for (StringRef word : words)
      size += word.size();
    if (Error error = checkGrowth(text.size(), size))
      return error;
  }
  for (StringRef word : words)
    model(word, tokens);
  return Error::success();
}

Expected<Tokens> Pipeline::encode(StringRef text) const {
  Tokens tokens;
  if (Error error = raw.split(text, tokens, [&](StringRef part) {
        std::string own = part.str();
        if (Error error = normalize(own))
          return error;
        return normalized.split(own, tokens, [&](StringRef rest) {
          return encodeWords(rest, tokens.empty(), tokens);
        });
      }))
    return error;
  return tokens;
}

static Error parseTemplate(Settings step, Tokenizer &tokenizer) {
  Tokens *side = &tokenizer.prefix;
  for (const json::Value &value : step.getList("single")) {
    Settings special(Settings(&value).get("SpecialToken"));
    if (!special) {
      side = &tokenizer.suffix;
      continue;
    }
    StringRef name = special.getText("id");
    for (const json::Value &number :
         Settings(Settings(step.get("special_tokens")).get(name))
             .getList("ids"))
      if (Error error = requireId(&number, name).moveInto(side->emplace_back()))
        return error;
  }
  return Error::success();
}

static Error parsePostProcessor(Settings step, Tokenizer &tokenizer) {
  StringRef type = step.getText("type");
  if (!step || type == "ByteLevel")
    return Error::success();
  if (type == "TemplateProcessing")
    return parseTemplate(step, tokenizer);
  if (type == "Sequence") {
    for (const json::Value &part : step.getList("processors"))
      if (Error error = parsePostProcessor(Settings(&part), tokenizer))
        return error;
    return Error::success();
  }
  if (type != "BertProcessing" && type != "RobertaProcessing")
    return Settings::refuse("post-processor", type);
  for (auto [key, side] : {std::pair("cls", &tokenizer.prefix),
                           std::pair("sep", &tokenizer.suffix)}) {
    ArrayRef<json::Value> token = step.getList(key);
    if (Error error = requireId(token.empty() ? nullptr : &token.back(), key)
                          .moveInto(side->emplace_back()))
      return error;
  }
  return Error::success();
}

/// Most files say how to pad only in the name of a token.
static int32_t findPadding(Settings file) {
  if (auto id = getId(Settings(file.get("padding")).get("pad_id")))
    return *id;
  for (const json::Value &value : file.getList("added_tokens"))
    if (Settings added(&value);
        added.getText("content").trim("<|[]>").equals_insensitive("pad"))
      return *getId(added.get("id"));
  return 0;
}

Expected<Tokenizer> text::parseTokenizerJson(StringRef text) {
  Expected<json::Value> json = parseJson(text);
  if (!json)
    return makeError("the tokenizer is not JSON: {0}",
                     toString(json.takeError()));
  Settings file(&*json);
  auto pipeline = std::make_shared<Pipeline>();
  if (Error error = pipeline->parse(file))
    return error;
  Tokenizer tokenizer{
      .encode = [pipeline](StringRef text) { return pipeline->encode(text); },
      .padding = findPadding(file)};
  if (Error error =
          parsePostProcessor(Settings(file.get("post_processor")), tokenizer))
    return error;
  return tokenizer;
}

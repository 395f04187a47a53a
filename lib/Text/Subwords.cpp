//===- Subwords.cpp - Byte-pair encoding and WordPiece --------------------===//

#include "Text/Steps.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <queue>

using namespace litefit;
using namespace litefit::text;
using namespace llvm;

namespace {
struct Vocabulary {
  Error parse(Settings model, StringRef usualPrefix);
  std::optional<int32_t> find(const Twine &piece) const {
    SmallString<64> buffer;
    auto found = ids.find(piece.toStringRef(buffer));
    return found == ids.end() ? std::nullopt : std::optional(found->second);
  }

  StringMap<int32_t> ids;
  std::optional<int32_t> unknown;
  /// What marks a piece that doesn't start its word.
  std::string continuation;
};

class BytePairs {
public:
  Error parse(Settings model);
  void encode(StringRef word, Tokens &tokens) const;

private:
  struct Merge {
    size_t rank;
    int32_t result;
  };
  Tokens spell(StringRef word) const;

  Vocabulary vocabulary;
  /// By the two tokens.
  DenseMap<std::pair<int64_t, int64_t>, Merge> merges;
  std::string ending;
  bool fusesUnknown, fallsBackToBytes, prefersWholeWords;
};

class WordPiece {
public:
  Error parse(Settings model);
  void encode(StringRef word, Tokens &tokens) const;

private:
  Vocabulary vocabulary;
  size_t longestWord;
};
} // namespace

Error Vocabulary::parse(Settings model, StringRef usualPrefix) {
  const json::Value *listed = model.get("vocab");
  if (!listed || !listed->getAsObject())
    return makeError("its model has no vocabulary");
  for (const auto &[piece, number] : *listed->getAsObject())
    if (Error error = requireId(&number, piece).moveInto(ids[piece]))
      return error;
  if (StringRef name = model.getText("unk_token"); !name.empty())
    unknown = find(name);
  continuation = model.getText("continuing_subword_prefix", usualPrefix);
  return Error::success();
}

Error BytePairs::parse(Settings model) {
  if (Error error = vocabulary.parse(model, ""))
    return error;
  ending = model.getText("end_of_word_suffix");
  fusesUnknown = model.getFlag("fuse_unk");
  fallsBackToBytes = model.getFlag("byte_fallback");
  prefersWholeWords = model.getFlag("ignore_merges");
  if (const json::Value *dropout = model.get("dropout");
      dropout && dropout->getAsNumber() > 0)
    return makeError(
        "litefit doesn't implement BPE's 'dropout'; set it to null");

  for (auto [rank, merge] : enumerate(model.getList("merges"))) {
    auto [left, right] = merge.getAsString().value_or("").split(' ');
    if (const json::Array *pair = merge.getAsArray();
        pair && pair->size() == 2) {
      left = pair->front().getAsString().value_or("");
      right = pair->back().getAsString().value_or("");
    }
    auto first = vocabulary.find(left), second = vocabulary.find(right);
    right.consume_front(vocabulary.continuation);
    auto both = vocabulary.find(left + right);
    if (!first || !second || !both)
      return makeError("merge {0} names a token that its vocabulary lacks",
                       rank);
    merges[{*first, *second}] = {rank, *both};
  }
  return Error::success();
}

/// A token for each character.
Tokens BytePairs::spell(StringRef word) const {
  Tokens tokens;
  bool afterUnknown = false;
  for (bool isFirst = true; !word.empty(); isFirst = false) {
    std::string piece = isFirst ? "" : vocabulary.continuation;
    piece += takeCharacter(word);
    piece += word.empty() ? ending : "";

    SmallVector<std::optional<int32_t>, 4> own = {vocabulary.find(piece)};
    if (!own.front() && fallsBackToBytes) {
      own.clear();
      for (uint8_t byte : piece)
        own.push_back(vocabulary.find("<0x" + toHex(byte) + ">"));
    }
    bool isUnknown = is_contained(own, std::nullopt);
    if (!isUnknown)
      for (std::optional<int32_t> token : own)
        tokens.push_back(*token);
    else if (vocabulary.unknown && !(afterUnknown && fusesUnknown))
      tokens.push_back(*vocabulary.unknown);
    afterUnknown = isUnknown;
  }
  return tokens;
}

/// With a heap, as some tokenizers take a whole text for one word.
void BytePairs::encode(StringRef word, Tokens &tokens) const {
  if (prefersWholeWords)
    if (std::optional<int32_t> whole = vocabulary.find(word))
      return tokens.push_back(*whole);

  constexpr int32_t merged = -1;
  Tokens symbols = spell(word);
  size_t size = symbols.size();
  std::vector<size_t> next(size), previous(size);
  for (size_t i = 0; i < size; ++i)
    next[i] = i + 1, previous[i] = i - 1;
  auto findMerge = [&](size_t i) -> const Merge * {
    if (i >= size || next[i] >= size)
      return nullptr;
    auto found = merges.find({symbols[i], symbols[next[i]]});
    return found == merges.end() ? nullptr : &found->second;
  };

  using RankAndPlace = std::pair<size_t, size_t>;
  std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>>
      queue;
  auto offer = [&](size_t i) {
    if (const Merge *merge = findMerge(i))
      queue.emplace(merge->rank, i);
  };
  for (size_t i = 0; i < size; ++i)
    offer(i);
  while (!queue.empty()) {
    auto [rank, i] = queue.top();
    queue.pop();
    const Merge *merge = findMerge(i);
    if (!merge || merge->rank != rank)
      continue;
    symbols[i] = merge->result;
    symbols[next[i]] = merged;
    next[i] = next[next[i]];
    if (next[i] < size)
      previous[next[i]] = i;
    offer(previous[i]);
    offer(i);
  }
  for (size_t i = 0; i < size; i = next[i])
    tokens.push_back(symbols[i]);
}

Error WordPiece::parse(Settings model) {
  if (Error error = vocabulary.parse(model, "##"))
    return error;
  longestWord = getId(model.get("max_input_chars_per_word")).value_or(100);
  if (!vocabulary.unknown)
    return makeError("its vocabulary lacks its `unk_token`");
  return Error::success();
}

void WordPiece::encode(StringRef word, Tokens &tokens) const {
  size_t before = tokens.size();
  auto giveUp = [&] {
    tokens.resize(before);
    tokens.push_back(*vocabulary.unknown);
  };
  if (size_t(count_if(word, [](char c) { return (c & 0xc0) != 0x80; })) >
      longestWord)
    return giveUp();
  // A piece that ends within a character is in no vocabulary.
  for (StringRef prefix; !word.empty(); prefix = vocabulary.continuation) {
    size_t length = word.size();
    std::optional<int32_t> token;
    while (length &&
           !(token = vocabulary.find(prefix + word.take_front(length))))
      --length;
    if (!token)
      return giveUp();
    tokens.push_back(*token);
    word = word.substr(length);
  }
}

template <typename Model>
static Expected<SubwordModel> parseAs(Settings settings) {
  auto model = std::make_shared<Model>();
  if (Error error = model->parse(settings))
    return error;
  return
      [model](StringRef word, Tokens &tokens) { model->encode(word, tokens); };
}

Expected<SubwordModel> text::parseSubwordModel(Settings model) {
  // Old files name no type.
  StringRef type = model.getText("type", model.get("merges")   ? "BPE"
                                         : model.get("unk_id") ? "Unigram"
                                                               : "WordPiece");
  if (type == "BPE")
    return parseAs<BytePairs>(model);
  if (type == "WordPiece")
    return parseAs<WordPiece>(model);
  return Settings::refuse("model", type);
}

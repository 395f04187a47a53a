//===- Quality.cpp - How a language model's predictions differ ------------===//

#include "Language/Quality.h"

#include "Interpreter/Numerics/Elementwise.h"

#include <cmath>

using namespace litefit;

void Quality::add(const Tensor &referenceLogits, const Tensor &logits,
                  ArrayRef<int32_t> next) {
  size_t width = logits.getShape().back();
  std::vector<float> probabilities(width);
  for (auto [row, token] : llvm::enumerate(next)) {
    auto expected = referenceLogits.floats().slice(row * width, width);
    auto actual = logits.floats().slice(row * width, width);
    agreeing += llvm::max_element(expected) - expected.begin() ==
                llvm::max_element(actual) - actual.begin();
    for (MutableArrayRef<float> own : {expected, actual})
      softmaxRows(own, width, 1, /*logarithm=*/true, own.data());
    mapFloats(UnaryFunction::Exp, expected, probabilities.data());
    for (size_t i = 0; i < width; ++i)
      if (probabilities[i] != 0)
        divergence += probabilities[i] * (expected[i] - actual[i]);
    surprise -= actual[token];
    referenceSurprise -= expected[token];
  }
  tokens += next.size();
}

void Quality::merge(const Quality &other) {
  tokens += other.tokens;
  agreeing += other.agreeing;
  divergence += other.divergence;
  surprise += other.surprise;
  referenceSurprise += other.referenceSurprise;
}

llvm::json::Object Quality::toJSON() const {
  auto ifFinite = [](double figure) {
    return std::isfinite(figure) ? std::optional(figure) : std::nullopt;
  };
  return llvm::json::Object{
      {"tokens", tokens},
      {"kl_divergence", ifFinite(getDivergence())},
      {"agreement", 100.0 * agreeing / tokens},
      {"perplexity", ifFinite(std::exp(surprise / tokens))},
      {"reference_perplexity", ifFinite(std::exp(referenceSurprise / tokens))}};
}

std::string Quality::summarize(StringRef text) const {
  return llvm::formatv("on {0} tokens of {1}\n"
                       "        KL divergence {2:f4}, top-1 agreement {3:p1}, "
                       "perplexity {4:f2} -> {5:f2}\n",
                       tokens, text, getDivergence(), double(agreeing) / tokens,
                       std::exp(referenceSurprise / tokens),
                       std::exp(surprise / tokens));
}

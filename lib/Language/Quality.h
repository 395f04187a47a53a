//===- Quality.h - How a language model's predictions differ --------------===//

#ifndef LITEFIT_LANGUAGE_QUALITY_H
#define LITEFIT_LANGUAGE_QUALITY_H

#include "Language/Windows.h"
#include "llvm/Support/JSON.h"

namespace litefit {

/// A candidate's predictions of the next token against a reference's.
class Quality {
public:
  /// Adds a prediction for each of `next`. It overwrites the logits.
  void add(const Tensor &referenceLogits, const Tensor &logits,
           ArrayRef<int32_t> next);
  void merge(const Quality &other);

  /// The mean Kullback-Leibler divergence, in nats.
  double getDivergence() const { return divergence / tokens; }

  llvm::json::Object toJSON() const;
  /// Lines for a summary, the first without a label. `text` says what kind of
  /// tokens these were.
  std::string summarize(StringRef text) const;

private:
  size_t tokens = 0, agreeing = 0;
  /// Sums over the tokens.
  double divergence = 0, surprise = 0, referenceSurprise = 0;
};

/// The models must have one vocabulary, and room for the windows.
llvm::Expected<Quality> measureQuality(const LanguageModel &reference,
                                       const LanguageModel &candidate,
                                       const Windows &windows);

} // namespace litefit

#endif // LITEFIT_LANGUAGE_QUALITY_H

//===- BadSamples.cpp - Finds the samples that would spoil the ranges -----===//

#include "Evaluate/Samples.h"
#include "Interpreter/Numerics/Statistics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace litefit;
using namespace mlir;

/// Outliers are few, and a gap this wide parts them from all other samples.
/// Data that merely has a long tail, such as audio, leaves no such gap.
static constexpr float outlierGap = 8;
static constexpr size_t maxOutlierShare = 8;
/// More names than this would bury the message.
static constexpr size_t maxNames = 20;

/// The largest magnitude in `tensor`; NaN unless all its values are finite.
static float findPeak(const Tensor &tensor) {
  if (!tensor.isFloat() || tensor.size() == 0)
    return 0;
  Extremes extremes = findExtremes(tensor.floats());
  return extremes.finite ? std::max(-extremes.min, extremes.max) : NAN;
}

/// The highest of `peaks` that is no outlier.
static float findHighestUsualPeak(std::vector<float> peaks) {
  llvm::sort(peaks);
  size_t suspects = (peaks.size() + maxOutlierShare / 2) / maxOutlierShare;
  for (size_t i = peaks.size() - suspects; i < peaks.size(); ++i)
    if (peaks[i - 1] > 0 && peaks[i] > outlierGap * peaks[i - 1])
      return peaks[i - 1];
  return INFINITY;
}

static std::string listNames(const Samples &samples,
                             ArrayRef<size_t> positions) {
  SmallVector<std::string> names;
  for (size_t position : positions.take_front(maxNames))
    names.push_back(samples.getName(position));
  if (positions.size() > maxNames)
    names.push_back(llvm::formatv("and {0} more", positions.size() - maxNames));
  return llvm::join(names, ", ");
}

/// Marks and reports those of `positions` at which `input` is an outlier.
static void markOutliers(const Samples &samples, ArrayRef<size_t> positions,
                         ArrayRef<SmallVector<float, 2>> peaks, size_t input,
                         std::vector<bool> &isBad) {
  std::vector<float> inputPeaks;
  for (size_t position : positions)
    inputPeaks.push_back(peaks[position][input]);
  float usual = findHighestUsualPeak(inputPeaks);

  SmallVector<size_t> outliers;
  float highest = 0;
  for (auto [position, peak] : llvm::zip_equal(positions, inputPeaks)) {
    if (peak <= usual || isBad[position])
      continue;
    outliers.push_back(position);
    isBad[position] = true;
    highest = std::max(highest, peak);
  }
  if (!outliers.empty())
    emitWarning(samples.getLoc()) << llvm::formatv(
        "leaving out {0}: values reach {1:e2}, far outside the other samples, "
        "which stay within {2:e2}; normalize all samples alike, or keep them "
        "all with --disable outliers",
        listNames(samples, outliers), highest, usual);
}

LogicalResult Samples::dropBadSamples(bool dropOutliers) {
  std::vector<SmallVector<float, 2>> peaks(size());
  auto measure = [&](size_t position, unsigned) -> llvm::Error {
    llvm::Expected<SampleInputs> inputs = read(position);
    if (!inputs)
      return inputs.takeError();
    peaks[position] = llvm::map_to_vector<2>(inputs->tensors, findPeak);
    return llvm::Error::success();
  };
  if (failed(forEach("Reading samples", measure)))
    return failure();

  std::vector<bool> isBad(size());
  SmallVector<size_t> notFinite;
  SmallVector<SmallVector<size_t>> finite(getSignatures().size());
  for (size_t position : llvm::seq(size())) {
    isBad[position] = llvm::any_of(peaks[position],
                                   [](float peak) { return std::isnan(peak); });
    (isBad[position] ? notFinite : finite[getSignature(position)])
        .push_back(position);
  }
  if (notFinite.size() == size())
    return emitError(getLoc()) << "no usable samples: each holds NaN or "
                                  "infinity; check how the data was made";
  if (!notFinite.empty())
    emitWarning(getLoc()) << "leaving out " << listNames(*this, notFinite)
                          << ": NaN or infinity among the values";

  if (dropOutliers)
    for (auto [spec, positions] : llvm::zip_equal(getSignatures(), finite))
      for (size_t input : llvm::seq(spec.inputs.size()))
        markOutliers(*this, positions, peaks, input, isBad);

  std::vector<Entry> good;
  for (auto [entry, bad] : llvm::zip_equal(selection, isBad))
    if (!bad)
      good.push_back(entry);
  selection = std::move(good);
  return success();
}

//===- FoldWidth.cpp - Several pixels as the channels of one --------------===//
//
// Integer kernels take input and output channels in groups, so a layer on RGB
// pixels multiplies mostly zeros. The same bytes can be read as a narrower
// image with more channels, on which a rearranged filter gives the same sums.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Constants.h"
#include "Dialect/Ops/LayerOps.h"
#include "Dialect/Quantized.h"
#include "Place/Rewrites/Rewrites.h"

using namespace litefit;
using namespace litefit::place;

/// The groups of channels in the kernels that have 8-bit dot products.
static constexpr int64_t inputGroup = 8, outputGroup = 16;

namespace {
struct Fold {
  /// The pixels of the input and of the result that become one.
  int64_t inputs, results;
  /// The width of the new filter, and how far left of the old one it starts.
  int64_t taps, offset;
};
} // namespace

static std::optional<Fold> getFold(tfl::Conv2DOp conv, int64_t results) {
  int64_t width = getShape(conv.getInput())[2], outputs = getShape(conv)[2];
  int64_t taps = getShape(conv.getFilter())[2], stride = conv.getStrideW();
  int64_t inputs = results * stride, span = (results - 1) * stride + taps;
  if (inputs == 1 || width % inputs || outputs % results)
    return std::nullopt;
  if (conv.getPadding() != "SAME") {
    int64_t folded = width / inputs - outputs / results + 1;
    return folded * inputs >= span
               ? std::optional(Fold{inputs, results, folded, 0})
               : std::nullopt;
  }
  // SAME puts the smaller half of the padding first.
  int64_t padding = std::max<int64_t>(taps - stride, 0) / 2;
  int64_t before = llvm::divideCeil(padding, inputs),
          after = (span - 1 - padding) / inputs;
  int64_t folded = std::max(2 * before + 1, 2 * after);
  return Fold{inputs, results, folded, (folded - 1) / 2 * inputs - padding};
}

/// The fold that leaves the fewest multiply-adds, those of zeros included.
static std::optional<Fold> chooseFold(tfl::Conv2DOp conv) {
  ArrayRef<int64_t> filter = getShape(conv.getFilter());
  std::optional<Fold> best;
  double least = INFINITY;
  for (int64_t results : {1, 2, 4}) {
    std::optional<Fold> fold = getFold(conv, results);
    if (!fold || fold->inputs * filter[3] > 2 * inputGroup)
      continue;
    double work = 1.0 * fold->taps *
                  llvm::alignTo(fold->inputs * filter[3], inputGroup) *
                  llvm::alignTo(results * filter[0], outputGroup) / results;
    if (work <= least) {
      least = work;
      best = fold;
    }
  }
  return best;
}

Replacement place::foldWidth(Operation *op, Emitter &emit) {
  auto conv = dyn_cast<tfl::Conv2DOp>(op);
  if (!conv || !tfl::getUniformType(conv.getInput()) ||
      !tfl::getDenseConstant(conv.getFilter()) || !tfl::getBias(op) ||
      conv.getDilationWFactor() != 1 || getRank(conv) != kImageRank ||
      getRank(conv.getInput()) != kImageRank ||
      getRank(conv.getFilter()) != kImageRank)
    return {};
  Shape input(getShape(conv.getInput())), result(getShape(conv)),
      filter(getShape(conv.getFilter()));
  int64_t channels = filter[3], outputs = filter[0];
  // Signed weights are symmetric, so a stored 0 adds nothing.
  quant::QuantizedType stored = tfl::getQuantizedType(conv.getFilter());
  if (!stored || !stored.isSigned() || channels != input[3] ||
      channels >= inputGroup || outputs != result[3] ||
      countElements(conv.getBias()) != outputs)
    return {};
  std::optional<Fold> fold = chooseFold(conv);
  if (!fold)
    return {};

  auto rows = llvm::map_to_vector(llvm::seq(fold->results * outputs),
                                  [&](int64_t row) { return row % outputs; });
  filter[0] = rows.size();
  Value repeated = emit.takeRows(conv.getFilter(), rows, filter),
        bias = emit.takeRows(conv.getBias(), rows, filter[0]);
  if (!repeated || !bias)
    return {};
  SmallVector<int64_t> narrow = *tfl::getInts(repeated);
  int64_t oldLine = filter[2] * channels;
  filter[2] = fold->taps;
  filter[3] *= fold->inputs;
  int64_t newLine = filter[2] * filter[3], lines = filter[0] * filter[1];
  SmallVector<int64_t> wide(lines * newLine);
  for (int64_t line : llvm::seq(lines)) {
    int64_t pixel = line / filter[1] / outputs;
    llvm::copy(ArrayRef(narrow).slice(line * oldLine, oldLine),
               &wide[line * newLine +
                     (fold->offset + pixel * conv.getStrideW()) * channels]);
  }

  input[2] /= fold->inputs;
  input[3] *= fold->inputs;
  result[2] /= fold->results;
  result[3] *= fold->results;
  Value weights =
      emit.stored(repeated.getLoc(), withShape(repeated, filter), wide);
  Operation *folded =
      emit.recreate(withShape(conv, result),
                    {emit.reshape(conv.getInput(), input), weights, bias},
                    emit.option("stride_w", 1));
  return {emit.reshape(folded->getResult(0), getShape(conv))};
}

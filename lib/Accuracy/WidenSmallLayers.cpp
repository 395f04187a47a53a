//===- WidenSmallLayers.cpp - 8 bits where they cost few bytes ------------===//

#include "Accuracy/Passes.h"
#include "Analysis/Operands.h"
#include "Dialect/Precision.h"
#include "Quantize/Weights.h"

namespace litefit {
#define GEN_PASS_DEF_WIDENSMALLLAYERSPASS
#include "Accuracy/Passes.h.inc"
} // namespace litefit

using namespace litefit;

namespace {
struct WidenSmallLayersPass
    : litefit::impl::WidenSmallLayersPassBase<WidenSmallLayersPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

static size_t countWeights(const SharedWeights &shared) {
  return tfl::viewFloats(getConstantWeights(shared.ops.front())->get()).size();
}

void WidenSmallLayersPass::runOnOperation() {
  std::vector<SharedWeights> narrow = findSharedWeights(getOperation());
  llvm::erase_if(narrow, [](const SharedWeights &shared) {
    return shared.grid.bits != 4 || shared.grid.isPinned ||
           shared.grid.blockSize;
  });
  llvm::stable_sort(narrow, [](const SharedWeights &a, const SharedWeights &b) {
    return countWeights(a) < countWeights(b);
  });
  double room = share * llvm::sum_of(llvm::map_range(narrow, countWeights));
  for (const SharedWeights &shared : narrow) {
    if ((room -= countWeights(shared)) < 0)
      break;
    for (Operation *op : shared.ops) {
      tfl::PrecisionAttr own = tfl::getPrecision(op);
      tfl::setPrecision(
          op, tfl::PrecisionAttr::get(&getContext(), own.getActivations(),
                                      tfl::NumberFormat::Int8, own.getDynamic(),
                                      own.getPerTensor(), /*block_size=*/0));
    }
  }
}

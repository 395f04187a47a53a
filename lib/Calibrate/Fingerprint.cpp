//===- Fingerprint.cpp - Ties saved statistics to their model -------------===//

#include "Calibrate/Fingerprint.h"

#include "Dialect/Constants.h"
#include "Interpreter/Tensor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace litefit;

/// The logarithm keeps one huge number from hiding changes to all the others.
static double summarize(ArrayRef<float> values) {
  constexpr size_t maxValues = 256;
  double sum = 0;
  for (size_t i = 0; i < values.size(); i += values.size() / maxValues + 1)
    if (std::isfinite(values[i]))
      sum += std::log1p(std::abs(double(values[i])));
  return sum;
}

Fingerprint litefit::takeFingerprint(ModuleOp module) {
  Fingerprint fingerprint;
  std::string outline;
  llvm::raw_string_ostream os(outline);
  module.walk([&](Operation *op) {
    if (auto constant = dyn_cast<tfl::ConstOp>(op))
      fingerprint.constants += summarize(tfl::viewFloats(constant));
    if (!tfl::isOperator(op))
      return;
    os << tfl::getOperatorName(op) << tfl::getFusedActivation(op);
    for (Type operand : op->getOperandTypes())
      if (auto type = dyn_cast<RankedTensorType>(operand))
        os << formatShape(type.getShape());
  });
  fingerprint.graph = llvm::utohexstr(llvm::xxh3_64bits(outline));
  return fingerprint;
}

bool Fingerprint::matches(const Fingerprint &other) const {
  return graph == other.graph &&
         std::abs(constants - other.constants) <= 1e-7 * constants;
}

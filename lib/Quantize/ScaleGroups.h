//===- ScaleGroups.h - Values that share a scale and zero point -----------===//

#ifndef LITEFIT_QUANTIZE_SCALEGROUPS_H
#define LITEFIT_QUANTIZE_SCALEGROUPS_H

#include "Dialect/Ranges.h"

namespace litefit {

struct ScaleGroup {
  /// The values whose ranges `type` covers.
  SmallVector<Value> members;
  quant::UniformQuantizedType type;
  /// A kernel or the model dictates `type`, whatever the ranges are.
  bool isFixed = false;
};

/// The types that quantizeActivations gives a module whose precisions have been
/// chosen. A value outside its user's group is requantized on the way there.
struct ScaleGroups {
  static ScaleGroups solve(ModuleOp module);

  /// In the order of the module.
  std::vector<ScaleGroup> groups;
  /// The type that a value is made in; absent if it stays f32.
  DenseMap<Value, quant::UniformQuantizedType> valueTypes;
  /// The type that an operand is read in; absent if it stays f32.
  DenseMap<OpOperand *, quant::UniformQuantizedType> operandTypes;
};

} // namespace litefit

#endif // LITEFIT_QUANTIZE_SCALEGROUPS_H

//===- OpFacts.h - The questions that version rules ask -------------------===//

#ifndef LITEFIT_DIALECT_OPFACTS_H
#define LITEFIT_DIALECT_OPFACTS_H

#include "Dialect/TFLDialect.h"

namespace litefit::tfl {

/// Backs the conditions in Versions.td. Operand -1 is the first result.
class OpFacts {
public:
  explicit OpFacts(Operation *op) : op(op) {}

  /// Signed storage of this width, quantized or not.
  bool isInt(int operand, unsigned bits) const;
  bool isUInt(int operand, unsigned bits) const;
  /// Any float of this width but bfloat16.
  bool isFloat(int operand, unsigned bits) const;
  bool isBFloat(int operand) const;
  bool isComplex(int operand) const;
  bool isString(int operand) const;
  bool isPerAxis(int operand) const;
  bool isPresent(int operand) const;
  bool isSparse(int operand) const;
  int64_t getRank(int operand) const;
  /// 0 if there is no such dimension; negative if it is dynamic.
  int64_t getDim(int operand, int64_t axis) const;
  /// 0 unless the operand is quantized per tensor.
  double getScale(int operand) const;
  bool broadcastsAbove(int64_t rank) const;
  bool hasOption(StringRef name) const;
  int64_t getIntOption(StringRef name) const;

private:
  Value getValue(int operand) const;
  Type getElementType(int operand) const;
  ArrayRef<int64_t> getShape(int operand) const;

  Operation *op;
};

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_OPFACTS_H

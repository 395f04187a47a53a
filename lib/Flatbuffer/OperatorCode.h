//===- OperatorCode.h - Which kernel an op asks the runtime for -----------===//

#ifndef LITEFIT_FLATBUFFER_OPERATORCODE_H
#define LITEFIT_FLATBUFFER_OPERATORCODE_H

#include "Flatbuffer/Wire.h"

namespace litefit::wire {

struct OperatorCode {
  schema::BuiltinOperator builtin;
  /// The custom code, or else the builtin's name.
  std::string name;
  int32_t version;

  /// `op` is an operator. One that litefit understands gets the lowest version
  /// that is right for it.
  static OperatorCode of(Operation *op);

  bool isCustom() const { return builtin == schema::BuiltinOperator::CUSTOM; }
  auto operator<=>(const OperatorCode &) const = default;
};

} // namespace litefit::wire

#endif // LITEFIT_FLATBUFFER_OPERATORCODE_H

//===- OperatorCode.cpp - Which kernel an op asks the runtime for ---------===//

#include "Flatbuffer/OperatorCode.h"

#include "Dialect/Ops/CoreOps.h"

using namespace litefit;
using namespace litefit::wire;
using schema::BuiltinOperator;

static BuiltinOperator findBuiltin(StringRef name) {
  static const llvm::StringMap<BuiltinOperator> byName = [] {
    llvm::StringMap<BuiltinOperator> all;
    for (BuiltinOperator code : schema::EnumValuesBuiltinOperator())
      all[schema::EnumNameBuiltinOperator(code)] = code;
    return all;
  }();
  return byName.at(name);
}

OperatorCode OperatorCode::of(Operation *op) {
  StringRef name = tfl::getOperatorName(op);
  if (auto opaque = dyn_cast<tfl::OpaqueOp>(op))
    return {BuiltinOperator(opaque.getBuiltinCode()), name.str(),
            opaque.getVersion()};
  return {findBuiltin(name), name.str(),
          tfl::getRequiredVersion(cast<tfl::BuiltinOpInterface>(op))};
}

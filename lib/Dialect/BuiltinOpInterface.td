//===- BuiltinOpInterface.td - How passes ask about an op -----------------===//

#ifndef LITEFIT_DIALECT_BUILTINOPINTERFACE_TD
#define LITEFIT_DIALECT_BUILTINOPINTERFACE_TD

include "mlir/IR/Interfaces.td"

def BuiltinOpInterface : OpInterface<"BuiltinOpInterface"> {
  let description = "An operator of the format that litefit understands.";
  let cppNamespace = "::litefit::tfl";
  let methods = [
    StaticInterfaceMethod<"What the op's record says of it.",
                          "const ::litefit::tfl::OpSpec &", "getSpec">
  ];
}

#endif // LITEFIT_DIALECT_BUILTINOPINTERFACE_TD

//===- FreezeInputs.cpp - Makes inputs constants --------------------------===//

#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Interpreter/Encoding.h"
#include "Simplify/CallGraph.h"
#include "Simplify/Editing.h"
#include "Simplify/Folding.h"
#include "Simplify/Passes.h"
#include "Support/Error.h"
#include "llvm/ADT/StringExtras.h"

namespace litefit {
#define GEN_PASS_DEF_FREEZEINPUTSPASS
#include "Simplify/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::tfl;
using llvm::Expected;

static bool isNamed(func::FuncOp function, unsigned index, StringRef name) {
  StringRef own = getInputName(function, index);
  return name == own || name == getTensorName(function.getArgument(index)) ||
         name == (getSignatureKey(function) + "/" + own).str();
}

static std::string listInputs(ModuleOp module) {
  SetVector<StringRef> names;
  for (func::FuncOp function : getEntryPoints(module))
    for (unsigned index : llvm::seq(function.getNumArguments()))
      names.insert(getInputName(function, index));
  return names.empty() ? "it has none left"
                       : "its inputs are '" + llvm::join(names, "', '") + "'";
}

static Expected<int64_t> parseInteger(StringRef text, Type element) {
  unsigned bits = element.getIntOrFloatBitWidth();
  bool isUnsigned = bits == 1 || element.isUnsignedInteger();
  int64_t least = isUnsigned ? 0 : llvm::minIntN(bits);
  int64_t most = isUnsigned ? llvm::maxUIntN(bits) : llvm::maxIntN(bits);
  int64_t value;
  if (text.getAsInteger(10, value) || value < least || value > most)
    return bits == 1 ? makeError("'{0}' is not true, false, 1 or 0", text)
                     : makeError("'{0}' is not an integer from {1} to {2}",
                                 text, least, most);
  return value;
}

static llvm::Error parseElement(StringRef text, Type element,
                                const Tensor &tensor, int64_t index) {
  text = text.trim();
  if (text.equals_insensitive("true") || text.equals_insensitive("false"))
    text = text.equals_insensitive("true") ? "1" : "0";
  if (tensor.isFloat()) {
    if (text.empty() || !llvm::to_float(text, tensor.floats()[index]))
      return makeError("'{0}' is not a number", text);
    return llvm::Error::success();
  }
  Expected<int64_t> value = parseInteger(text, element);
  if (!value)
    return value.takeError();
  if (tensor.getKind() == ElementKind::I64)
    tensor.data<int64_t>()[index] = *value;
  else
    tensor.data<int32_t>()[index] = *value;
  return llvm::Error::success();
}

/// The first dynamic size is what `count` values fill, and any other is 1.
static Shape chooseShape(Value input, int64_t count) {
  if (!isa<RankedTensorType>(input.getType()) && count > 1)
    return {count};
  Shape shape(getDims(input));
  auto *open = llvm::find(shape, ShapedType::kDynamic);
  llvm::replace(shape, ShapedType::kDynamic, int64_t(1));
  if (open != shape.end())
    *open = std::max<int64_t>(
        count / std::max<int64_t>(countElements(shape), 1), 1);
  return shape;
}

static Expected<Tensor> parseValue(StringRef text, Value input) {
  Type element = getElementTypeOrSelf(input);
  ElementKind kind = getElementKind(element);
  if (kind == ElementKind::None || !getStorageType(element).isIntOrFloat())
    return makeError("only real numbers and booleans can be frozen");
  SmallVector<StringRef> items;
  text.trim(" []").split(items, ',');
  Expected<Tensor> tensor =
      Tensor::allocate(kind, chooseShape(input, items.size()));
  if (!tensor)
    return tensor.takeError();
  if (items.size() != 1 && int64_t(items.size()) != tensor->size())
    return makeError("its shape is {0}, so give one value or {1}, not {2}",
                     formatShape(tensor->getShape()), tensor->size(),
                     items.size());
  for (int64_t index : llvm::seq(tensor->size()))
    if (llvm::Error error =
            parseElement(items[index % items.size()], element, *tensor, index))
      return error;
  return tensor;
}

static llvm::Error freeze(func::FuncOp function, unsigned index,
                          StringRef text) {
  Value input = function.getArgument(index);
  Expected<Tensor> tensor = parseValue(text, input);
  if (!tensor)
    return tensor.takeError();
  auto builder = OpBuilder::atBlockBegin(&function.front());
  Value constant = materialize(builder, input.getLoc(), *tensor,
                               getElementTypeOrSelf(input));
  if (!constant)
    return makeError("its type can't hold the value");
  input.replaceAllUsesWith(constant);
  (void)function.eraseArgument(index);
  return llvm::Error::success();
}

static LogicalResult freezeEverywhere(ModuleOp module, StringRef request,
                                      const CallGraph &graph) {
  auto [name, text] = request.rsplit('=');
  auto refuse = [&] {
    return emitError(module.getLoc()) << "can't freeze '" << name << "': ";
  };
  if (name.empty() || text.empty())
    return refuse() << "write INPUT=VALUE, such as training=false";

  bool found = false;
  for (func::FuncOp function : getEntryPoints(module)) {
    for (unsigned index :
         llvm::reverse(llvm::seq(function.getNumArguments()))) {
      if (!isNamed(function, index, name))
        continue;
      if (graph.isShared(function))
        return refuse() << "other subgraphs call '" << function.getName()
                        << "' with values of their own";
      if (llvm::Error error = freeze(function, index, text))
        return refuse() << toString(std::move(error));
      found = true;
    }
  }
  if (!found)
    return refuse() << "the model has no such input; " << listInputs(module);
  return success();
}

namespace {
struct FreezeInputsPass
    : litefit::impl::FreezeInputsPassBase<FreezeInputsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    CallGraph graph(module);
    for (StringRef request : inputs)
      if (failed(freezeEverywhere(module, request, graph)))
        return signalPassFailure();
    finishEditing(module);
  }
};
} // namespace

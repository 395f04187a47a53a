//===- Annotations.cpp - What the placement passes leave in the IR --------===//

#include "Place/Annotations.h"

#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "mlir/IR/IRMapping.h"

using namespace litefit;
using namespace litefit::place;

StringRef place::stringify(InferenceType type) {
  static constexpr StringRef names[] = {"FLOAT", "QUANTIZED_INT8",
                                        "QUANTIZED_UINT8", "QUANTIZED_INT16",
                                        "HYBRID"};
  return names[size_t(type)];
}

static InferenceType getIntegerType(quant::QuantizedType type) {
  if (type.getStorageTypeIntegralWidth() > 8)
    return InferenceType::Int16;
  return type.isSigned() ? InferenceType::Int8 : InferenceType::UInt8;
}

InferenceType place::getInferenceType(Operation *op) {
  quant::QuantizedType ofConstant;
  bool hasFloat = false;
  for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults())) {
    quant::QuantizedType type = tfl::getQuantizedType(value);
    if (type && !isConstant(value))
      return getIntegerType(type);
    ofConstant = ofConstant ? ofConstant : type;
    hasFloat |= tfl::isFloat32(value);
  }
  if (!ofConstant)
    return InferenceType::Float;
  return hasFloat ? InferenceType::Hybrid : getIntegerType(ofConstant);
}

StringRef place::getAnnotation(Operation *op, StringRef name) {
  auto text = dyn_cast_if_present<StringAttr>(op->getDiscardableAttr(name));
  return text ? text.getValue() : "";
}

void place::annotate(Operation *op, StringRef device, StringRef inferenceType) {
  MLIRContext *context = op->getContext();
  op->setDiscardableAttr(deviceAttrName, StringAttr::get(context, device));
  op->setDiscardableAttr(inferenceTypeAttrName,
                         StringAttr::get(context, inferenceType));
}

void place::copyAnnotations(Operation *from, Operation *to) {
  for (StringRef name : {deviceAttrName, inferenceTypeAttrName, pinnedAttrName})
    if (Attribute value = from->getDiscardableAttr(name))
      to->setDiscardableAttr(name, value);
}

LogicalResult place::verifyAnnotated(Operation *op) {
  for (StringRef name : {deviceAttrName, inferenceTypeAttrName}) {
    if (!getAnnotation(op, name).empty())
      continue;
    auto function = dyn_cast<func::FuncOp>(op);
    return emitError(op->getLoc())
           << (function ? ("function '" + function.getName() + "'").str()
                        : tfl::describe(op))
           << " has no " << name << "; run --tfl-target-annotation first";
  }
  return success();
}

std::string place::getAlternativeName(StringRef interface, StringRef device,
                                      StringRef inferenceType) {
  return (interface + "_" + device.upper() + "_" + inferenceType.upper()).str();
}

Interfaces place::getInterfaces(ModuleOp module) {
  Interfaces interfaces;
  for (auto function : module.getOps<func::FuncOp>())
    if (StringRef name = getAnnotation(function, interfaceAttrName);
        !name.empty() && !function.isExternal())
      interfaces[name].push_back(function);
  return interfaces;
}

SmallVector<func::FuncOp> place::getSubgraphs(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return !function.isExternal() &&
               getAnnotation(function, interfaceAttrName).empty();
      });
}

bool place::isConstant(Operation *op) {
  // Sparse half-precision weights take two steps, and nothing takes more.
  for (unsigned steps = 0; op && steps <= 2; ++steps) {
    if (isa<tfl::ConstOp, tfl::NoValueOp>(op))
      return true;
    if (!isa<tfl::DequantizeOp, tfl::QuantizeOp, tfl::DensifyOp>(op))
      return false;
    op = op->getOperand(0).getDefiningOp();
  }
  return false;
}

bool place::isConstant(Value value) {
  return isConstant(value.getDefiningOp());
}

bool place::isConversion(Operation *op) {
  if (!isa<tfl::QuantizeOp, tfl::DequantizeOp>(op) || isConstant(op))
    return false;
  Value real = op->getOperand(0), quantized = op->getResult(0);
  if (isa<tfl::DequantizeOp>(op))
    std::swap(real, quantized);
  return tfl::isFloat32(real) && tfl::getUniformType(quantized);
}

bool place::doesWork(Operation *op) {
  return tfl::isOperator(op) && !isConstant(op) && !isConversion(op);
}

bool place::isBoundaryConversion(Operation *op) {
  return isConversion(op) &&
         (isa<BlockArgument>(op->getOperand(0)) ||
          llvm::all_of(op->getUsers(), llvm::IsaPred<func::ReturnOp>));
}

void place::copyConstant(Value value, OpBuilder &builder, IRMapping &copies) {
  if (copies.contains(value))
    return;
  for (Value operand : value.getDefiningOp()->getOperands())
    copyConstant(operand, builder, copies);
  builder.clone(*value.getDefiningOp(), copies);
}

FailureOr<Platform> place::loadPlatform(ModuleOp module,
                                        ArrayRef<std::string> specs) {
  SmallVector<std::string> names(specs);
  if (auto remembered = module->getAttrOfType<ArrayAttr>(targetsAttrName);
      remembered && specs.empty())
    for (Attribute name : remembered)
      if (auto text = dyn_cast<StringAttr>(name))
        names.push_back(text.str());

  llvm::Expected<Platform> platform = Platform::load(names);
  for (auto function : module.getOps<func::FuncOp>()) {
    StringRef device = getAnnotation(function, deviceAttrName);
    if (platform && !device.empty() && !platform->lookup(device)) {
      names.push_back(device.str());
      platform = Platform::load(names);
    }
  }
  if (!platform)
    return emitError(module.getLoc(), toString(platform.takeError()));
  if (!specs.empty())
    module->setAttr(targetsAttrName, Builder(module).getStrArrayAttr(
                                         llvm::to_vector_of<StringRef>(names)));
  return std::move(*platform);
}

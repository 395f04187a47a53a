//===- Inventory.cpp - What a model is made of ----------------------------===//

#include "Report/Inventory.h"

#include "Dialect/Ops/CoreOps.h"
#include "Dialect/Precision.h"
#include "Dialect/Quantized.h"
#include "Dialect/Values.h"
#include "Report/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace litefit;
using namespace litefit::tfl;
namespace json = llvm::json;

static constexpr StringLiteral conversion = "conversion";

static StringRef getPrecisionName(Operation *op) {
  return isa<QuantizeOp, DequantizeOp>(op) ? StringRef(conversion)
                                           : getComputeType(op);
}

OpCounts OpCounts::count(ModuleOp module) {
  OpCounts ops;
  module.walk([&](Operation *op) {
    if (isOperator(op))
      ++ops.counts[getPrecisionName(op).str()][getOperatorName(op).str()];
  });
  return ops;
}

static size_t sum(const std::map<std::string, size_t> &counts) {
  return llvm::sum_of(llvm::make_second_range(counts), size_t(0));
}

json::Object OpCounts::toJSON() const {
  json::Object totals;
  for (const auto &[precision, names] : counts)
    totals[precision] = sum(names);
  return totals;
}

std::string OpCounts::summarize() const {
  SmallVector<std::string> parts;
  for (const auto &[precision, names] : counts)
    if (precision != conversion)
      parts.push_back(llvm::formatv("{0} {1}", sum(names), precision));
  if (auto found = counts.find(conversion.str()); found != counts.end())
    parts.push_back(formatCount(sum(found->second), conversion));
  return parts.empty() ? "none" : llvm::join(parts, ", ");
}

/// As NumPy spells it.
static std::string getTypeName(Value value) {
  Type type = getStorageType(getElementTypeOrSelf(value));
  if (type.isInteger(1))
    return "bool";
  if (type.isInteger())
    return llvm::formatv("{0}int{1}", type.isUnsignedInteger() ? "u" : "",
                         type.getIntOrFloatBitWidth());
  if (type.isF16() || type.isF32() || type.isF64())
    return llvm::formatv("float{0}", type.getIntOrFloatBitWidth());
  std::string name = llvm::formatv("{0}", type);
  return StringRef(name).drop_while([](char c) { return c == '!'; }).str();
}

/// With -1 for a dynamic dimension.
static SmallVector<int64_t> getShape(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return {};
  return llvm::map_to_vector(type.getShape(), [](int64_t size) {
    return ShapedType::isDynamic(size) ? -1 : size;
  });
}

std::string litefit::formatType(Value value) {
  SmallVector<int64_t> shape = getShape(value);
  return llvm::formatv("{0} [{1}]", getTypeName(value),
                       llvm::make_range(shape.begin(), shape.end()));
}

json::Object litefit::describeFile(StringRef path, uint64_t bytes) {
  return json::Object{{"path", toUtf8(path)}, {"bytes", bytes}};
}

json::Object litefit::describeTensor(StringRef name, Value value) {
  json::Object tensor{{"name", toUtf8(name)},
                      {"shape", json::Array(getShape(value))},
                      {"type", getTypeName(value)}};
  if (auto type = getUniformType(value)) {
    tensor["scale"] = type.getScale();
    tensor["zero_point"] = type.getZeroPoint();
  }
  return tensor;
}

static ValueRange getOutputs(func::FuncOp function) {
  return function.front().getTerminator()->getOperands();
}

json::Array litefit::describeSignatures(ModuleOp module) {
  json::Array signatures;
  for (func::FuncOp function : getEntryPoints(module)) {
    json::Array inputs, outputs;
    for (auto [index, input] : llvm::enumerate(function.getArguments()))
      inputs.push_back(describeTensor(getInputName(function, index), input));
    for (auto [index, output] : llvm::enumerate(getOutputs(function)))
      outputs.push_back(describeTensor(getOutputName(function, index), output));
    signatures.push_back(
        json::Object{{"key", toUtf8(getSignatureKey(function))},
                     {"inputs", std::move(inputs)},
                     {"outputs", std::move(outputs)}});
  }
  return signatures;
}

static size_t countSubgraphs(ModuleOp module) {
  return llvm::range_size(module.getOps<func::FuncOp>());
}

OpNumbers litefit::numberOps(ModuleOp module) {
  OpNumbers numbers;
  module.walk([&](Operation *op) {
    if (isOperator(op))
      numbers.try_emplace(op, numbers.size());
  });
  return numbers;
}

static json::Object describeOp(Operation *op, const OpNumbers &numbers) {
  SetVector<size_t> sources;
  for (Value operand : op->getOperands())
    if (auto found = numbers.find(operand.getDefiningOp());
        found != numbers.end())
      sources.insert(found->second);
  json::Object fields{{"name", toUtf8(getOperatorName(op))},
                      {"tensor", toUtf8(getTensorName(op->getLoc()))},
                      {"precision", getPrecisionName(op)},
                      {"sources", json::Array(sources)}};
  if (op->getNumResults() > 0)
    fields["shape"] = json::Array(getShape(op->getResult(0)));
  if (StringRef reason = getFallbackReason(op); !reason.empty())
    fields["fallback_reason"] = toUtf8(reason);
  return fields;
}

json::Array litefit::describeOps(ModuleOp module) {
  OpNumbers numbers = numberOps(module);
  json::Array ops;
  for (auto [subgraph, function] :
       llvm::enumerate(module.getOps<func::FuncOp>())) {
    int64_t index = 0;
    for (Operation &op : function.getOps()) {
      if (!isOperator(&op))
        continue;
      json::Object fields = describeOp(&op, numbers);
      fields["subgraph"] = subgraph;
      fields["index"] = index++;
      ops.push_back(std::move(fields));
    }
  }
  return ops;
}

json::Object litefit::describeModel(ModuleOp module, uint64_t bytes) {
  return json::Object{{"version", reportVersion},
                      {"bytes", bytes},
                      {"subgraphs", countSubgraphs(module)},
                      {"signatures", describeSignatures(module)},
                      {"precisions", OpCounts::count(module).toJSON()},
                      {"ops", describeOps(module)}};
}

static void printTensor(StringRef role, StringRef name, Value value,
                        raw_ostream &os) {
  os << llvm::formatv("  {0,-7}{1}: {2}", role, toPrintable(name),
                      formatType(value));
  if (auto type = getUniformType(value))
    os << llvm::format(", scale %g", type.getScale()) << ", zero point "
       << type.getZeroPoint();
  os << '\n';
}

void litefit::printModel(ModuleOp module, uint64_t bytes, raw_ostream &os) {
  os << formatBytes(bytes) << ", "
     << formatCount(countSubgraphs(module), "subgraph") << '\n';
  for (func::FuncOp function : getEntryPoints(module)) {
    StringRef key = getSignatureKey(function);
    os << (key.empty() ? "Main subgraph" : "Signature " + toPrintable(key))
       << '\n';
    for (auto [index, input] : llvm::enumerate(function.getArguments()))
      printTensor("input", getInputName(function, index), input, os);
    for (auto [index, output] : llvm::enumerate(getOutputs(function)))
      printTensor("output", getOutputName(function, index), output, os);
  }
  OpCounts ops = OpCounts::count(module);
  os << "Ops: " << ops.summarize() << '\n';
  for (const auto &[precision, names] : ops.counts)
    for (const auto &[name, count] : names)
      os << llvm::formatv("  {0,6}  {1,-10}  {2}\n", count, precision,
                          toPrintable(name));
}

//===- Memory.cpp - Peak activation memory --------------------------------===//

#include "Place/Memory.h"

#include "Dialect/Constants.h"
#include "Dialect/Values.h"
#include "Place/Search/Schedule.h"
#include "Place/Stages.h"
#include "Support/Limits.h"
#include "llvm/ADT/SetVector.h"

using namespace litefit;
using namespace litefit::place;

namespace {

/// Describes functions as memory graphs, and remembers the peaks of callees.
class MemoryModel {
public:
  /// Step `i` is operator `i` of the function.
  MemoryGraph describe(func::FuncOp function);
  uint64_t getPeak(func::FuncOp function);

private:
  SymbolTableCollection symbols;
  DenseMap<Operation *, uint64_t> peaks;
  int64_t depth = 0;
};

} // namespace

static uint64_t getBytes(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return 0;
  auto shape = llvm::map_to_vector(type.getShape(), [](int64_t size) {
    return ShapedType::isDynamic(size) ? 1 : size;
  });
  return std::min<uint64_t>(tfl::getByteSize(type.clone(shape)).value_or(0),
                            limits::maxTensorBytes);
}

bool litefit::hasDynamicSizes(ModuleOp module) {
  auto isDynamic = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.getRank() > 0 &&
           ShapedType::isDynamicShape(tensor.getShape().drop_front());
  };
  return llvm::any_of(tfl::getEntryPoints(module), [&](func::FuncOp function) {
    return llvm::any_of(function.getArgumentTypes(), isDynamic);
  });
}

MemoryGraph MemoryModel::describe(func::FuncOp function) {
  MemoryGraph graph;
  DenseMap<Value, unsigned> buffers;
  auto addBuffer = [&](Value value, bool isKept = false) {
    graph.buffers.push_back({getBytes(value), isKept});
    return buffers[value] = graph.buffers.size() - 1;
  };
  for (Value argument : function.getArguments())
    addBuffer(argument);

  std::optional<unsigned> lastEffect;
  for (Operation &op : function.front().without_terminator()) {
    if (isa<tfl::VariableOp>(op))
      addBuffer(op.getResult(0), /*isKept=*/true);
    if (!tfl::isOperator(&op))
      continue;
    MemoryGraph::Step step;
    for (Value operand :
         llvm::SetVector<Value>(llvm::from_range, op.getOperands()))
      if (auto found = buffers.find(operand); found != buffers.end())
        step.reads.push_back(found->second);
    for (Value result : op.getResults())
      step.writes.push_back(addBuffer(result));
    // An empty buffer passes from each effect to the next.
    if (!isMemoryEffectFree(&op)) {
      if (lastEffect)
        step.reads.push_back(*lastEffect);
      step.writes.push_back(lastEffect.emplace(graph.buffers.size()));
      graph.buffers.emplace_back();
    }
    for (func::FuncOp callee : getCallees(&op, symbols))
      step.scratchBytes = std::max(step.scratchBytes, getPeak(callee));
    graph.steps.push_back(std::move(step));
  }

  for (Value output : function.front().getTerminator()->getOperands())
    if (auto found = buffers.find(output); found != buffers.end())
      graph.buffers[found->second].isKept = true;
  return graph;
}

uint64_t MemoryModel::getPeak(func::FuncOp function) {
  // A function that calls itself counts once.
  if (function.isExternal() || depth > limits::maxCallDepth ||
      !peaks.try_emplace(function, 0).second)
    return peaks.lookup(function);
  ++depth;
  MemoryGraph graph = describe(function);
  --depth;
  return peaks[function] = getPeakBytes(
             graph, llvm::to_vector(llvm::seq<unsigned>(graph.steps.size())));
}

uint64_t litefit::getPeakActivationBytes(func::FuncOp function) {
  return MemoryModel().getPeak(function);
}

uint64_t litefit::getPeakActivationBytes(ModuleOp module) {
  MemoryModel model;
  uint64_t peak = 0;
  for (func::FuncOp entry : tfl::getEntryPoints(module))
    peak = std::max(peak, model.getPeak(entry));
  return peak;
}

void litefit::orderForLowMemory(ModuleOp module) {
  MemoryModel model;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    Block &block = function.front();
    auto operators = llvm::filter_to_vector(
        llvm::make_pointer_range(block.without_terminator()), tfl::isOperator);
    for (unsigned step : orderForLowPeak(model.describe(function)))
      operators[step]->moveBefore(block.getTerminator());
  }
}

//===- PickSubgraphs.cpp - Points each call at its best alternative -------===//

#include "Dialect/Values.h"
#include "Place/Annotations.h"
#include "Place/Passes.h"
#include "Place/ProblemBuilder.h"
#include "Place/Search/Picker.h"

namespace litefit {
#define GEN_PASS_DEF_PICKSUBGRAPHSPASS
#include "Place/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::place;

namespace {

class PickSubgraphsPass
    : public litefit::impl::PickSubgraphsPassBase<PickSubgraphsPass> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  FailureOr<SmallVector<func::FuncOp>>
  findCandidates(func::CallOp call, ArrayRef<func::FuncOp> functions,
                 const Platform &platform) const;
  LogicalResult pickFor(func::FuncOp subgraph, const Candidates &candidates,
                        const Platform &platform) const;
};

} // namespace

static const Target &getDevice(func::FuncOp function,
                               const Platform &platform) {
  return *platform.lookup(getAnnotation(function, deviceAttrName));
}

/// Why `device` can't run the work in `function`, if it can't.
static std::optional<std::string> findUnsupportedReason(func::FuncOp function,
                                                        const Target &device) {
  bool hasWork = llvm::any_of(function.getOps(),
                              [](Operation &op) { return doesWork(&op); });
  for (Operation &op : function.getOps())
    if (hasWork ? doesWork(&op) : isConversion(&op))
      if (std::optional<std::string> broken = device.findUnsupportedReason(&op))
        return tfl::describe(&op) + " can't run on " + device.getName().str() +
               ": " + *broken;
  return std::nullopt;
}

static LogicalResult verifyAlternative(func::FuncOp function,
                                       func::CallOp call) {
  if (failed(verifyAnnotated(function)))
    return failure();
  auto cost = function->getAttrOfType<FloatAttr>(costAttrName);
  if (!cost || !cost.getValue().isFinite())
    return emitError(function.getLoc())
           << "function '" << function.getName() << "' has no " << costAttrName
           << "; run --tfl-compute-cost first";
  if (function.getFunctionType() != call.getCalleeType())
    return emitError(function.getLoc())
           << "function '" << function.getName() << "' has another type than '"
           << call.getCallee() << "', whose interface it shares";
  return success();
}

/// Keeps the functions that are `wanted`, unless there are none.
static void prefer(SmallVector<func::FuncOp> &functions,
                   function_ref<bool(func::FuncOp)> isWanted) {
  auto wanted = llvm::filter_to_vector(functions, isWanted);
  if (!wanted.empty())
    functions = std::move(wanted);
}

FailureOr<SmallVector<func::FuncOp>>
PickSubgraphsPass::findCandidates(func::CallOp call,
                                  ArrayRef<func::FuncOp> functions,
                                  const Platform &platform) const {
  for (func::FuncOp function : functions)
    if (failed(verifyAlternative(function, call)))
      return failure();
  func::FuncOp original = functions.front();
  auto keepsType = [&](func::FuncOp function) {
    return function->getAttr(inferenceTypeAttrName) ==
           original->getAttr(inferenceTypeAttrName);
  };
  auto runs = [&](func::FuncOp function) {
    return !findUnsupportedReason(function, getDevice(function, platform));
  };

  SmallVector<func::FuncOp> candidates(functions);
  if (integerOnly)
    prefer(candidates, keepsType);
  if (original->hasAttr(pinnedAttrName)) {
    const Target &device = getDevice(original, platform);
    prefer(candidates, [&](func::FuncOp function) {
      return getDevice(function, platform) == device;
    });
    if (!device.isProcessor() && llvm::none_of(candidates, runs))
      return emitError(call.getLoc())
             << *findUnsupportedReason(original, device)
             << "; remove the pin that puts it there";
    // Float may be the only way to keep the op from an accelerator.
    prefer(candidates, runs);
    return candidates;
  }
  prefer(candidates, runs);
  auto isPreferred = [](const Target &device) {
    return device.getPartitionRule().prefersDevice;
  };
  if (platform.isIntegerOnly() || platform.isMicrocontroller() ||
      (keepTypes && llvm::none_of(platform.getAccelerators(), isPreferred)))
    prefer(candidates, keepsType);
  return candidates;
}

/// Makes leaving `device` dearer than any op, wherever it could run one.
static void favour(Problem &problem, unsigned device) {
  constexpr double kPenaltyMicroseconds = 1e7;
  auto isThere = [&](const Problem::Alternative &choice) {
    return choice.device == device;
  };
  for (Problem::Node &node : problem.nodes)
    if (llvm::any_of(node.alternatives, isThere))
      for (Problem::Alternative &choice : node.alternatives)
        choice.cost += isThere(choice) ? 0 : kPenaltyMicroseconds;
}

LogicalResult PickSubgraphsPass::pickFor(func::FuncOp subgraph,
                                         const Candidates &candidates,
                                         const Platform &platform) const {
  Problem problem = buildProblem(subgraph, candidates, platform);
  if (oneFile)
    for (auto [index, device] : llvm::enumerate(platform.getAccelerators()))
      if (device.getPartitionRule().prefersDevice)
        favour(problem, kHost + 1 + index);
  Solution solution = pickForPartitioners(problem, oneFile);
  if (solution.cost == kImpossible)
    return emitError(subgraph.getLoc())
           << "no placement of subgraph '" << subgraph.getName()
           << "' obeys the devices' partition rules; pin fewer ops";
  if (!solution.isExact)
    emitRemark(subgraph.getLoc())
        << "placement is approximate: subgraph '" << subgraph.getName()
        << "' is beyond the limits of the exact search";

  for (auto [entry, choice] : llvm::zip_equal(candidates, solution.choices)) {
    func::CallOp call = entry.first;
    func::FuncOp function = entry.second[choice];
    call.setCallee(function.getName());
    copyAnnotations(function, call);
  }
  return success();
}

void PickSubgraphsPass::runOnOperation() {
  ModuleOp module = getOperation();
  FailureOr<Platform> platform = loadPlatform(module, deviceSpecs);
  if (failed(platform))
    return signalPassFailure();
  if (platform->getDevices().size() > kMaxDevices) {
    emitError(module.getLoc()) << "placement takes at most " << kMaxDevices - 1
                               << " accelerators; give fewer targets";
    return signalPassFailure();
  }

  Interfaces interfaces = getInterfaces(module);
  SymbolTable symbols(module);
  for (func::FuncOp subgraph : getSubgraphs(module)) {
    Candidates candidates;
    for (auto call : subgraph.getOps<func::CallOp>()) {
      auto *found = interfaces.find(
          getAnnotation(symbols.lookup(call.getCallee()), interfaceAttrName));
      if (found == interfaces.end())
        continue;
      auto functions = findCandidates(call, found->second, *platform);
      if (failed(functions))
        return signalPassFailure();
      candidates[call] = std::move(*functions);
    }
    if (failed(pickFor(subgraph, candidates, *platform)))
      return signalPassFailure();
  }
}

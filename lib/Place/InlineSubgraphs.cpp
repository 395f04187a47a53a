//===- InlineSubgraphs.cpp - Back to one model ----------------------------===//

#include "Place/Annotations.h"
#include "Place/Passes.h"
#include "Place/Rewrites/Legalize.h"
#include "mlir/IR/IRMapping.h"

namespace litefit {
#define GEN_PASS_DEF_INLINESUBGRAPHSPASS
#include "Place/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::place;

namespace {
struct InlineSubgraphsPass
    : litefit::impl::InlineSubgraphsPassBase<InlineSubgraphsPass> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

/// Returns the ops that came from outlined functions.
static DenseSet<Operation *> inlineCalls(func::FuncOp subgraph,
                                         const SymbolTable &symbols) {
  DenseSet<Operation *> inlined;
  for (auto call :
       llvm::make_early_inc_range(subgraph.getOps<func::CallOp>())) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (callee.isExternal() || !callee->hasAttr(interfaceAttrName))
      continue;
    OpBuilder builder(call);
    IRMapping copies;
    copies.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      inlined.insert(builder.clone(op, copies));
    for (auto [result, returned] : llvm::zip_equal(
             call.getResults(), callee.front().getTerminator()->getOperands()))
      result.replaceAllUsesWith(copies.lookup(returned));
    call.erase();
  }
  return inlined;
}

/// Cancels conversions that undo each other, unless the model came with both,
/// and shares equal conversions and the copies of a constant.
static void shareAndCancel(Block &block, const DenseSet<Operation *> &inlined) {
  // Inputs and outputs stay tensors of their own.
  DenseSet<Value> named(llvm::from_range, block.getTerminator()->getOperands());
  named.insert_range(block.getArguments());

  using Key = std::tuple<Value, Type, Attribute, Attribute>;
  DenseMap<Key, Value> seen;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!isConstant(&op) && !isConversion(&op))
      continue;
    Value result = op.getResult(0);
    Key key = op.getNumOperands()
                  ? Key{op.getOperand(0), result.getType(), nullptr, nullptr}
                  : Key{nullptr, result.getType(), op.getAttrDictionary(),
                        LocationAttr(op.getLoc())};
    Operation *source =
        op.getNumOperands() ? op.getOperand(0).getDefiningOp() : nullptr;
    bool undoesSource = source && isConversion(source) &&
                        source->getOperand(0).getType() == result.getType() &&
                        (inlined.contains(&op) || inlined.contains(source));
    Value same = undoesSource ? source->getOperand(0)
                              : seen.try_emplace(key, result).first->second;
    if (same == result ||
        (named.contains(result) && !named.insert(same).second))
      continue;
    result.replaceAllUsesWith(same);
    op.erase();
  }
  eraseDeadOps(block);
}

/// A conversion runs where its input is made, or else where its result is read,
/// if that is an accelerator that can.
static void placeConversion(Operation *op, const Platform &platform) {
  SmallVector<Operation *> neighbours(op->getUsers());
  if (Operation *source = op->getOperand(0).getDefiningOp())
    neighbours.insert(neighbours.begin(), source);
  const Target *device = &platform.getCpu();
  for (Operation *neighbour : neighbours) {
    const Target *own =
        platform.lookup(getAnnotation(neighbour, deviceAttrName));
    if (own && !own->isProcessor() && own->supports(op)) {
      device = own;
      break;
    }
  }
  annotate(op, device->getDeviceName(), stringify(getInferenceType(op)));
}

static void placeConversions(Block &block, const Platform &platform) {
  SmallVector<Operation *> conversions;
  for (Operation &op : block) {
    if (isConversion(&op))
      conversions.push_back(&op);
    if (isConversion(&op) || isConstant(&op))
      for (StringRef name :
           {deviceAttrName, inferenceTypeAttrName, pinnedAttrName})
        op.removeDiscardableAttr(name);
  }
  for (Operation *op : conversions)
    placeConversion(op, platform);
}

void InlineSubgraphsPass::runOnOperation() {
  ModuleOp module = getOperation();
  FailureOr<Platform> platform = loadPlatform(module, deviceSpecs);
  if (failed(platform))
    return signalPassFailure();
  SymbolTable symbols(module);
  for (func::FuncOp subgraph : getSubgraphs(module)) {
    shareAndCancel(subgraph.front(), inlineCalls(subgraph, symbols));
    placeConversions(subgraph.front(), *platform);
  }
  for (auto &[interface, functions] : getInterfaces(module))
    for (func::FuncOp function : functions)
      function.erase();
}

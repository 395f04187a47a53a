//===- PlanPrecision.cpp - The fastest type for each op, before any fit ---===//
//
// A quick draft is placed, and what that makes float becomes the precision of
// the model's own ops. The weights are then fitted to the model that will run.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Operands.h"
#include "Budget/Passes.h"
#include "Budget/Sites.h"
#include "Dialect/BlobStore.h"
#include "Dialect/Constants.h"
#include "Dialect/Precision.h"
#include "Place/Annotations.h"
#include "Place/Passes.h"
#include "Place/Rewrites/Legalize.h"
#include "Quantize/KernelSupport.h"
#include "Quantize/Passes.h"
#include "Support/Diagnostics.h"
#include "mlir/Pass/PassManager.h"

namespace litefit {
#define GEN_PASS_DEF_PLANPRECISIONPASS
#include "Budget/Passes.h.inc"
} // namespace litefit

using namespace litefit;
using namespace litefit::budget;
using namespace litefit::place;

namespace {
class PlanPrecisionPass
    : public litefit::impl::PlanPrecisionPassBase<PlanPrecisionPass> {
public:
  using Base::Base;
  void runOnOperation() override;

private:
  FailureOr<llvm::BitVector> findFloatSites(ModuleOp draft, unsigned sites);
  void makeFloat(Operation *op);
};
} // namespace

static bool isFloat(Operation *annotated) {
  return getAnnotation(annotated, inferenceTypeAttrName) ==
         stringify(InferenceType::Float);
}

/// Whether `op` is an integer one that falls to a slow kernel of the host.
static bool isSlow(Operation *op, const Platform &platform) {
  return doesWork(op) && getInferenceType(op) != InferenceType::Float &&
         platform.getCpu().getOpCost(op) > leastGain &&
         llvm::none_of(platform.getAccelerators(), [&](const Target &device) {
           return canRewriteFor(device, op);
         });
}

FailureOr<llvm::BitVector> PlanPrecisionPass::findFloatSites(ModuleOp draft,
                                                             unsigned sites) {
  FailureOr<Platform> platform = loadPlatform(draft, deviceSpecs);
  if (failed(platform))
    return failure();
  llvm::BitVector free(sites, !keepIntegers);
  if (keepIntegers)
    draft.walk([&](Operation *op) {
      if (std::optional<unsigned> site = getSite(op))
        free[*site] = free[*site] || isSlow(op, *platform);
    });
  if (free.none())
    return free;

  ScopedDiagnosticHandler drop(&getContext(), dropAllButErrors);
  auto run = [&](auto... passes) {
    PassManager manager(&getContext());
    manager.enableVerifier(false);
    (manager.addPass(std::move(passes)), ...);
    return manager.run(draft);
  };
  auto targets = llvm::to_vector_of<std::string>(deviceSpecs);
  if (failed(run(createTargetAnnotationPass(
                     {targets, llvm::to_vector_of<std::string>(pins)}),
                 createRaiseTargetSubgraphsPass())))
    return failure();
  // Rewrites for the devices will drop the sites' numbers.
  llvm::StringMap<SmallVector<unsigned, 1>> sitesOf;
  for (auto &[interface, functions] : getInterfaces(draft))
    for (Operation &op : functions.front().getOps())
      if (std::optional<unsigned> site = getSite(&op); site && free[*site])
        sitesOf[interface].push_back(*site);

  if (failed(run(createGetAlternativeSubgraphPass({targets}))))
    return failure();
  if (keepIntegers)
    for (auto &[interface, functions] : getInterfaces(draft))
      if (!sitesOf.contains(interface) && !isFloat(functions.front()))
        for (func::FuncOp function : llvm::filter_to_vector(functions, isFloat))
          function.erase();
  if (failed(run(createComputeCostPass(),
                 createPickSubgraphsPass({.oneFile = oneFile}))))
    return failure();

  // A site that became several ops is float only if they all are.
  llvm::BitVector inFloat(sites), inIntegers(sites);
  draft.walk([&](func::CallOp call) {
    for (unsigned site : sitesOf.lookup(getAnnotation(call, interfaceAttrName)))
      (isFloat(call) ? inFloat : inIntegers).set(site);
  });
  return inFloat.reset(inIntegers);
}

/// Whether `op` reads a constant, other than its weights and bias, that would
/// make the file much larger in float.
static bool hasLargeOperand(Operation *op) {
  constexpr size_t large = 1024;
  return llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
    return !isRecurrent(op) && !isParameter(operand, getActivationBits(op)) &&
           tfl::viewFloats(operand.get()).size() >= large;
  });
}

void PlanPrecisionPass::makeFloat(Operation *op) {
  // The placement of the finished model keeps such an operand in 8 bits.
  if (!getActivationBits(op) || (!keepIntegers && hasLargeOperand(op)))
    return;
  tfl::PrecisionAttr own = tfl::getPrecision(op),
                     wide = getFloatPrecision(op, {});
  if (wide.getWeights() != tfl::NumberFormat::Float32 || isRecurrent(op))
    wide = tfl::PrecisionAttr::get(&getContext(), wide.getActivations(),
                                   own.getWeights(), wide.getDynamic(),
                                   own.getPerTensor(), /*block_size=*/0);
  if (checkKernelSupport(op, wide))
    return;
  tfl::setPrecision(op, wide);
  tfl::setFallbackReason(op, keepIntegers
                                 ? "stock LiteRT is slow at it in integers"
                                 : "placed in float for the target");
}

void PlanPrecisionPass::runOnOperation() {
  ModuleOp module = getOperation();
  unsigned sites = numberSites(module);
  tfl::ConstantScope constants(module);
  OwningOpRef<ModuleOp> draft = module.clone();
  quantizeActivations(*draft);
  quantizeWeights(*draft, {});
  FailureOr<llvm::BitVector> inFloat = findFloatSites(*draft, sites);
  if (failed(inFloat))
    return signalPassFailure();
  module.walk([&](Operation *op) {
    if (std::optional<unsigned> site = getSite(op);
        site && inFloat->test(*site))
      makeFloat(op);
  });
  eraseSiteNumbers(module);
}

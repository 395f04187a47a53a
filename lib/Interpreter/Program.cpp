//===- Program.cpp - A module that is ready to run ------------------------===//

#include "Interpreter/Plan.h"

using namespace litefit;

Program::Program(std::unique_ptr<ModulePlan> plan) : plan(std::move(plan)) {}
Program::~Program() = default;

llvm::Expected<std::unique_ptr<Program>>
Program::create(mlir::Operation *root, ProgramOptions options) {
  auto plan = planModule(root, options);
  if (!plan)
    return plan.takeError();
  return std::unique_ptr<Program>(new Program(std::move(*plan)));
}

bool Program::hasResourceVariables() const { return plan->resourceCount > 0; }
bool Program::hasVariableTensors() const { return plan->hasVariableTensors; }

std::vector<SkippedOp> Program::getSkippedOps() const {
  std::lock_guard lock(plan->skippedMutex);
  std::vector<SkippedOp> ops;
  for (const FunctionPlan &function : plan->functions)
    for (const Step &step : function.steps)
      if (auto found = plan->skipped.find(step.op);
          found != plan->skipped.end())
        ops.push_back({step.op, found->second});
  return ops;
}

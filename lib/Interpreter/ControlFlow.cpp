//===- ControlFlow.cpp - Runs calls, branches and loops -------------------===//

#include "Interpreter/SessionImpl.h"
#include "Support/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace litefit;
using Action = Step::Action;
using llvm::Error;

llvm::Expected<ArrayRef<Tensor>>
Session::Impl::call(const Step &step, unsigned callee,
                    ArrayRef<Tensor> arguments) {
  Frame &frame = getFrame(step.callees[callee]);
  auto refuse = [&](Error error) {
    return withOpName(step.op, std::move(error));
  };
  if (frame.isRunning)
    return refuse(makeError("its subgraph calls itself, which no runtime can "
                            "run; the model is damaged"));
  if (depth >= limits::maxCallDepth)
    return refuse(makeError("subgraphs are nested more than {0} deep",
                            limits::maxCallDepth));
  // A loop's body runs only after its condition, which counts for both.
  if (!(step.action == Action::While && callee == 1) && --callsLeft < 0)
    return refuse(
        makeError("one sample needs more than {0} loop iterations and "
                  "calls; check that every loop ends on this data",
                  module.maxIterations));
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (Error error = enter(frame, arguments))
    return error;
  return frame.results;
}

Error Session::Impl::runCall(Frame &frame, const Step &step, unsigned callee,
                             ArrayRef<unsigned> operands) {
  auto results = call(step, callee, frame.gather(operands));
  if (!results)
    return results.takeError();
  return defineResults(frame, step, *results);
}

Error Session::Impl::runCallOnce(const Step &step) {
  Frame &callee = getFrame(step.callees.front());
  if (callee.resourceEpoch == resourceEpoch)
    return Error::success();
  if (Error error = call(step, 0, {}).takeError())
    return error;
  callee.resourceEpoch = resourceEpoch;
  return Error::success();
}

static llvm::Expected<bool> isTrue(const Step &step, const Tensor &condition) {
  if (condition.isInteger() && condition.size() == 1)
    return condition.getInt(0) != 0;
  return withOpName(step.op, makeError("its condition must be one boolean"));
}

Error Session::Impl::runIf(Frame &frame, const Step &step) {
  const Tensor &condition = frame.values[step.operands.front()];
  if (!condition)
    return leaveUncomputed(frame, step);
  llvm::Expected<bool> taken = isTrue(step, condition);
  if (!taken)
    return taken.takeError();
  return runCall(frame, step, *taken ? 0 : 1,
                 ArrayRef(step.operands).drop_front());
}

Error Session::Impl::runWhile(Frame &frame, const Step &step) {
  SmallVector<Tensor> carried = frame.gather(step.operands);
  std::vector<Buffer> &buffers = frame.getState(step).buffers;
  buffers.resize(2 * carried.size());
  while (true) {
    auto condition = call(step, 0, carried);
    if (!condition)
      return condition.takeError();
    if (!condition->front())
      return leaveUncomputed(frame, step);
    llvm::Expected<bool> again = isTrue(step, condition->front());
    if (!again)
      return again.takeError();
    if (!*again)
      return defineResults(frame, step, carried);

    auto next = call(step, 1, carried);
    if (!next)
      return next.takeError();
    if (Error error = carry(carried, *next, buffers))
      return withOpName(step.op, std::move(error));
  }
}

/// A new value may be a view of any old one, so it goes to whichever of its two
/// buffers is idle. What the body passes through, often weights, stays put.
Error Session::Impl::carry(MutableArrayRef<Tensor> carried,
                           ArrayRef<Tensor> next,
                           MutableArrayRef<Buffer> buffers) {
  for (auto [index, value, source] : llvm::enumerate(carried, next)) {
    if (source.data() == value.data()) {
      value = source;
      continue;
    }
    bool firstIsBusy = value.data() == buffers[2 * index].data();
    if (Error error = copy(value, source, buffers[2 * index + firstIsBusy]))
      return error;
  }
  return Error::success();
}

//===- Variables.cpp - What lasts from one run to the next ----------------===//

#include "Interpreter/SessionImpl.h"

using namespace litefit;
using Action = Step::Action;
using llvm::Error;

Error Session::Impl::runVariable(Frame &frame, const Step &step) {
  unsigned slot = step.results.front();
  if (frame.variableEpoch != variableEpoch) {
    auto type = cast<RankedTensorType>(frame.plan.slots[slot].type);
    Tensor &value = frame.values[slot];
    ElementKind kind = frame.plan.slots[slot].kind;
    if (Error error = checkShape(kind, type.getShape()))
      return error;
    if (Error error = place(value, Tensor::view(kind, type.getShape(), nullptr),
                            frame.getBuffer(slot)))
      return error;
    std::fill_n(value.data(), value.getByteSize(), 0);
  }
  show(frame, slot);
  return Error::success();
}

Error Session::Impl::accessResource(Frame &frame, const Step &step) {
  const Tensor &handle = frame.values[step.operands.front()];
  if (!handle)
    return leaveUncomputed(frame, step);
  if (!handle.isInteger() || handle.size() != 1 ||
      uint64_t(handle.getInt(0)) >= resources.size())
    return makeError("its first operand is not the handle of a variable");
  Resource &resource = resources[handle.getInt(0)];
  if (step.action == Action::AssignVariable)
    return copy(resource.value.emplace(), frame.values[step.operands[1]],
                resource.buffer);
  if (!resource.value)
    return makeError("it reads a variable that nothing has assigned yet");
  return define(frame, step.results.front(), *resource.value);
}

void Session::Impl::resetResources() {
  ++resourceEpoch;
  for (Resource &resource : resources)
    resource.value.reset();
}

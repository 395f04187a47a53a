//===- Frame.h - The values of one function in one session ----------------===//

#ifndef LITEFIT_INTERPRETER_FRAME_H
#define LITEFIT_INTERPRETER_FRAME_H

#include "Dialect/TFLDialect.h"
#include "Interpreter/Buffer.h"
#include "Interpreter/Plan.h"

namespace litefit {

/// What a step keeps from one run to the next.
struct StepState {
  std::shared_ptr<const PreparedKernel> kernel;
  /// A loop has two for each value that it carries.
  std::vector<Buffer> buffers;
};

/// No function is entered twice at a time.
struct Frame {
  explicit Frame(const FunctionPlan &plan)
      : plan(plan), buffers(plan.bufferCount), states(plan.steps.size()) {
    values.reserve(plan.slots.size());
    for (const Slot &slot : plan.slots)
      values.push_back(slot.constant);
  }

  StepState &getState(const Step &step) {
    return states[&step - plan.steps.data()];
  }
  Buffer &getBuffer(unsigned slot) { return buffers[plan.slots[slot].buffer]; }
  /// Hands the buffer of `donor` to `slot`, if what it holds is `like`.
  void donate(unsigned donor, unsigned slot, const Tensor &like) {
    const Tensor &held = values[donor];
    if (held.isFloat() && like.isFloat() &&
        held.getShape() == like.getShape() &&
        held.data() == getBuffer(donor).data())
      std::swap(getBuffer(donor), getBuffer(slot));
  }
  SmallVector<Tensor> gather(ArrayRef<unsigned> slots) const {
    SmallVector<Tensor> tensors;
    for (unsigned slot : slots)
      tensors.push_back(values[slot]);
    return tensors;
  }

  const FunctionPlan &plan;
  std::vector<Tensor> values;
  std::vector<Buffer> buffers;
  std::vector<StepState> states;
  SmallVector<Tensor> results;
  bool isRunning = false;
  /// The values of `Session::Impl`'s counters when this function last ran
  /// through CALL_ONCE, and when its variable tensors were last zeroed.
  uint64_t resourceEpoch = 0, variableEpoch = 0;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_FRAME_H

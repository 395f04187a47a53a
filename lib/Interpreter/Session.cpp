//===- Session.cpp - Runs planned functions on one thread -----------------===//

#include "Interpreter/Encoding.h"
#include "Interpreter/SessionImpl.h"

#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"

using namespace litefit;
using Action = Step::Action;
using llvm::Error;

/// Of all the buffers of one session.
static constexpr size_t maxSessionBytes = 2 * maxTensorBytes;

static uint64_t hashBytes(const void *data, size_t size) {
  return llvm::xxh3_64bits(ArrayRef(static_cast<const uint8_t *>(data), size));
}

class Session::Impl::Call final : public PlainCall {
public:
  Call(Impl &session, const Frame &frame, const Step &step, Operands operands,
       ArrayRef<Tensor> results)
      : PlainCall(operands, results, session.scratch.data()), session(session),
        frame(frame), step(step) {}

  void stateChanged(unsigned index) override {
    unsigned slot = step.operands[index];
    session.finish(frame, slot);
    if (unsigned variable = frame.plan.slots[slot].storage; variable != slot)
      session.show(frame, variable);
  }

  void showIntermediate(unsigned index, const Tensor &tensor) override {
    for (auto [intermediate, probe] : step.intermediateProbes)
      if (intermediate == index && session.observer)
        session.observer(probe, tensor);
  }

  uint64_t drawSeed(uint64_t seed, uint64_t seed2) override {
    uint64_t key[] = {session.inputsHash, seed, seed2,
                      session.draws[seed || seed2 ? step.op : nullptr]++};
    return hashBytes(key, sizeof(key));
  }

private:
  Impl &session;
  const Frame &frame;
  const Step &step;
};

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Frame &Session::Impl::getFrame(unsigned function) {
  if (!frames[function])
    frames[function] = std::make_unique<Frame>(module.functions[function]);
  return *frames[function];
}

Error Session::Impl::reserve(Buffer &buffer, size_t bytes) {
  size_t others = reservedBytes - buffer.size();
  if (others + bytes > maxSessionBytes)
    return makeError("the model's activations are past the limit of {0} GiB",
                     maxSessionBytes >> 30);
  Error error = buffer.reserve(bytes);
  reservedBytes = others + buffer.size();
  return error;
}

Error Session::Impl::place(Tensor &target, const Tensor &like, Buffer &buffer) {
  if (Error error = reserve(buffer, like.getByteSize()))
    return error;
  target = Tensor::view(like.getKind(), like.getShape(), buffer.data());
  return Error::success();
}

Error Session::Impl::copy(Tensor &target, const Tensor &source,
                          Buffer &buffer) {
  const char *elements = source.data();
  if (Error error = place(target, source, buffer))
    return error;
  std::copy_n(elements, target.getByteSize(), target.data());
  return Error::success();
}

void Session::Impl::show(const Frame &frame, unsigned slot) const {
  if (observer && frame.values[slot])
    for (unsigned probe : frame.plan.slots[slot].probes)
      observer(probe, frame.values[slot]);
}

void Session::Impl::finish(const Frame &frame, unsigned slot) const {
  if (frame.plan.slots[slot].needsRounding)
    roundToType(frame.values[slot], frame.plan.slots[slot].type);
  show(frame, slot);
}

static Error checkKind(const Tensor &tensor, const Slot &slot) {
  if (!tensor || tensor.getKind() == slot.kind)
    return Error::success();
  return makeError("a value of another type is given for {0}", slot.type);
}

Error Session::Impl::define(Frame &frame, unsigned slot, const Tensor &source) {
  if (Error error = checkKind(source, frame.plan.slots[slot]))
    return error;
  if (Error error = copy(frame.values[slot], source, frame.getBuffer(slot)))
    return error;
  finish(frame, slot);
  return Error::success();
}

Error Session::Impl::defineResults(Frame &frame, const Step &step,
                                   ArrayRef<Tensor> sources) {
  for (auto [slot, source] : llvm::zip_equal(step.results, sources))
    if (Error error = define(frame, slot, source))
      return withOpName(step.op, std::move(error));
  return Error::success();
}

Error Session::Impl::leaveUncomputed(Frame &frame, const Step &step) {
  for (unsigned slot : step.results)
    frame.values[slot] = Tensor();
  return Error::success();
}

Error Session::Impl::skip(Frame &frame, const Step &step, StringRef reason) {
  std::lock_guard lock(module.skippedMutex);
  module.skipped.try_emplace(step.op, reason);
  return leaveUncomputed(frame, step);
}

Error Session::Impl::fail(Frame &frame, const Step &step, Error error) {
  return llvm::handleErrors(withOpName(step.op, std::move(error)),
                            [&](const UnsupportedError &reason) {
                              return skip(frame, step, reason.getMessage());
                            });
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

llvm::Expected<ArrayRef<Tensor>> Session::Impl::run(func::FuncOp function,
                                                    ArrayRef<Tensor> arguments,
                                                    Observer runObserver) {
  auto number = module.functionNumbers.find(function);
  if (number == module.functionNumbers.end())
    return makeError("the function '{0}' was not planned", function.getName());
  if (arguments.size() != function.getNumArguments())
    return makeError("the function '{0}' takes {1} inputs, not {2}",
                     function.getName(), function.getNumArguments(),
                     arguments.size());
  observer = runObserver;
  callsLeft = module.maxIterations;
  if (module.hasRandomOps) {
    draws.clear();
    // A sum, as two forms of a model may order their inputs differently.
    inputsHash = 0;
    for (const Tensor &argument : arguments)
      inputsHash += hashBytes(argument.data(), argument.getByteSize());
  }
  Frame &frame = getFrame(number->second);
  if (Error error = enter(frame, arguments))
    return error;
  return frame.results;
}

Error Session::Impl::enter(Frame &frame, ArrayRef<Tensor> arguments) {
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    const Slot &slot = frame.plan.slots[index];
    // What another function passes has been rounded there.
    bool isWritten = (depth == 0 && slot.needsRounding) ||
                     (module.observersWrite && !slot.probes.empty());
    if (Error error = isWritten ? define(frame, index, argument)
                                : checkKind(argument, slot))
      return error;
    if (!isWritten) {
      frame.values[index] = argument;
      show(frame, index);
    }
  }

  llvm::SaveAndRestore running(frame.isRunning, true);
  for (const Step &step : frame.plan.steps)
    if (Error error = runStep(frame, step))
      return error;
  frame.variableEpoch = variableEpoch;
  frame.results = frame.gather(frame.plan.results);
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

Error Session::Impl::runStep(Frame &frame, const Step &step) {
  switch (step.action) {
  case Action::Compute:
  case Action::Alias:
  case Action::Copy:
    return fail(frame, step, runKernel(frame, step));
  case Action::Constant:
    return defineResults(frame, step, step.constant);
  case Action::Variable:
    return withOpName(step.op, runVariable(frame, step));
  case Action::ReadVariable:
  case Action::AssignVariable:
    return withOpName(step.op, accessResource(frame, step));
  case Action::Call:
    return runCall(frame, step, 0, step.operands);
  case Action::CallOnce:
    return runCallOnce(step);
  case Action::If:
    return runIf(frame, step);
  case Action::While:
    return runWhile(frame, step);
  case Action::Skip:
    return skip(frame, step, step.skipReason);
  }
  llvm_unreachable("unknown action");
}

Error Session::Impl::runKernel(Frame &frame, const Step &step) {
  SmallVector<const Tensor *, 8> operands;
  for (unsigned slot : step.operands) {
    operands.push_back(&frame.values[slot]);
    if (!frame.values[slot] && !isa<NoneType>(frame.plan.slots[slot].type))
      return leaveUncomputed(frame, step);
  }
  std::shared_ptr<const PreparedKernel> &prepared = frame.getState(step).kernel;
  if (!prepared || !prepared->accepts(operands))
    if (Error error = step.kernels->get(operands).moveInto(prepared))
      return error;

  unsigned first = step.results.empty() ? 0 : step.results.front();
  if (step.action != Action::Compute) {
    Tensor view =
        Tensor::view(operands[0]->getKind(), prepared->results[0].getShape(),
                     operands[0]->data());
    if (step.action == Action::Copy)
      return define(frame, first, view);
    frame.values[first] = std::move(view);
    show(frame, first);
    return Error::success();
  }

  if (step.donor)
    frame.donate(*step.donor, first, prepared->results[0]);
  for (auto [slot, like] : llvm::zip_equal(step.results, prepared->results))
    if (Error error = place(frame.values[slot], like, frame.getBuffer(slot)))
      return error;
  if (Error error = reserve(scratch, prepared->scratchBytes))
    return error;
  // The results of an op have consecutive slots.
  ArrayRef results = ArrayRef(frame.values).slice(first, step.results.size());
  if (Error error =
          Call(*this, frame, step, operands, results).invoke(prepared->kernel))
    return error;
  for (unsigned slot : step.results)
    finish(frame, slot);
  return Error::success();
}

Session::Session(const Program &program)
    : impl(std::make_unique<Impl>(*program.plan)) {}
Session::Session(Session &&) = default;
Session::~Session() = default;

llvm::Expected<ArrayRef<Tensor>> Session::run(func::FuncOp function,
                                              ArrayRef<Tensor> arguments,
                                              Observer observer) {
  return impl->run(function, arguments, observer);
}

void Session::resetResourceVariables() { impl->resetResources(); }
void Session::resetVariableTensors() { impl->resetVariables(); }

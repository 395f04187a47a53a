//===- StageRunner.cpp - Runs one stage on many tokens --------------------===//

#include "Language/StageRunner.h"

#include "Dialect/Interfaces.h"
#include "Dialect/Values.h"
#include "Interpreter/Encoding.h"
#include "Support/Error.h"
#include "Support/Parallel.h"

using namespace litefit;
using llvm::Error;
using llvm::Expected;

/// A slice of a signature, copied into a module of its own.
class StageRunner::Function {
public:
  static Expected<std::unique_ptr<Function>> create(ArrayRef<Value> given,
                                                    ArrayRef<Value> results);

  /// Takes `given`, and then the signature's arguments that `fed` numbers.
  Expected<ArrayRef<Tensor>> run(ArrayRef<Tensor> arguments, unsigned worker);

  SmallVector<Value> given;
  SmallVector<unsigned> fed;

private:
  void copyCallees(Operation *caller);

  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  std::unique_ptr<Program> program;
  std::vector<std::optional<Session>> sessions;
};

void StageRunner::Function::copyCallees(Operation *caller) {
  for (const tfl::Callee &callee : tfl::getCallees(caller)) {
    Operation *original =
        SymbolTable::lookupNearestSymbolFrom(caller, callee.name);
    if (!original || module->lookupSymbol(callee.name))
      continue;
    module->push_back(original->clone());
    original->walk([&](Operation *op) { copyCallees(op); });
  }
}

Expected<std::unique_ptr<StageRunner::Function>>
StageRunner::Function::create(ArrayRef<Value> given, ArrayRef<Value> results) {
  auto self = std::make_unique<Function>();
  Slice slice(given, results);
  SmallVector<Value> arguments = self->given = SmallVector<Value>(given);
  for (BlockArgument argument : slice.arguments) {
    arguments.push_back(argument);
    self->fed.push_back(argument.getArgNumber());
  }

  OpBuilder builder(results.front().getContext());
  Location loc = builder.getUnknownLoc();
  self->module = ModuleOp::create(loc);
  builder.setInsertionPointToEnd(self->module->getBody());
  self->function = func::FuncOp::create(
      builder, loc, "litefit.stage",
      builder.getFunctionType(ValueRange(arguments), ValueRange(results)));
  builder.setInsertionPointToEnd(self->function.addEntryBlock());
  IRMapping mapping;
  mapping.map(arguments, self->function.getArguments());
  for (Operation *op : slice.ops) {
    builder.clone(*op, mapping);
    self->copyCallees(op);
  }
  func::ReturnOp::create(builder, loc,
                         llvm::map_to_vector(results, [&](Value result) {
                           return mapping.lookup(result);
                         }));
  self->sessions.resize(getWorkerCount());
  if (Error error = Program::create(self->function).moveInto(self->program))
    return error;
  return self;
}

Expected<ArrayRef<Tensor>>
StageRunner::Function::run(ArrayRef<Tensor> arguments, unsigned worker) {
  if (!sessions[worker])
    sessions[worker].emplace(*program);
  Expected<ArrayRef<Tensor>> results =
      sessions[worker]->run(function, arguments);
  if (!results || llvm::all_of(*results, [](auto &t) { return bool(t); }))
    return results;
  for (const SkippedOp &skipped : program->getSkippedOps())
    return makeError("can't run {0}: {1}", tfl::describe(skipped.op),
                     skipped.reason);
  return makeError("the model has a value that litefit can't compute");
}

static ShapedType getType(Value value) {
  return cast<ShapedType>(value.getType());
}

/// The elements of one call, in the shape of `value`.
static Tensor viewCall(const Tensor &all, size_t call, Value value) {
  ShapedType type = getType(value);
  return Tensor::view(all.getKind(), type.getShape(),
                      all.data() + call * type.getNumElements() *
                                       getElementBytes(all.getKind()));
}

Batch Batch::slice(size_t first, size_t count) const {
  Span span = spans.front();
  Batch part{{{span.sequence, first, count}}};
  for (const Tensor &all : held)
    part.held.push_back(Tensor::view(
        all.getKind(), {int64_t(count), int64_t(all.size() / span.count)},
        all.data() + all.getByteSize() / span.count * (first - span.first)));
  return part;
}

StageRunner::StageRunner(const Stage &stage) : stage(stage) {}
StageRunner::StageRunner(StageRunner &&) = default;
StageRunner::~StageRunner() = default;

Expected<StageRunner> StageRunner::create(const Stage &stage) {
  StageRunner runner(stage);
  SmallVector<Value> given(stage.inputs.begin(), stage.inputs.end()), results;
  for (const Stage::Layer &layer : stage.layers)
    given.push_back(layer.op->getResult(0));
  for (auto [number, output] : llvm::enumerate(stage.outputs)) {
    if (llvm::is_contained(stage.inputs, output))
      continue;
    runner.made.push_back(number);
    results.push_back(output);
  }
  const Signature &signature = *stage.signature;
  for (unsigned cache : stage.caches)
    results.push_back(signature.getResult(signature.inputs[cache].result));
  if (!results.empty())
    if (Error error = Function::create(given, results).moveInto(runner.rest))
      return error;
  if (Error error = runner.reloadLayers())
    return error;
  return runner;
}

Error StageRunner::reloadLayers() {
  layers.clear();
  for (const Stage::Layer &layer : stage.layers)
    if (Error error =
            Function::create(layer.op->getOperand(0), layer.op->getResult(0))
                .moveInto(layers.emplace_back()))
      return error;
  return Error::success();
}

Error StageRunner::runCall(Batch::Span span, size_t call,
                           ArrayRef<Tensor> given, ArrayRef<Tensor> outputs,
                           unsigned worker) const {
  const Signature &signature = *stage.signature;
  SmallVector<Tensor, 12> arguments;
  for (auto [all, value] : llvm::zip_equal(given, rest->given))
    arguments.push_back(viewCall(all, call, value));
  for (unsigned number : rest->fed)
    if (Error error = signature.makeArgument(number, *span.sequence, span.first)
                          .moveInto(arguments.emplace_back()))
      return error;
  Expected<ArrayRef<Tensor>> results = rest->run(arguments, worker);
  if (!results)
    return results.takeError();

  for (auto [number, result] : llvm::zip_first(made, *results)) {
    Tensor place = viewCall(outputs[number], call, stage.outputs[number]);
    if (result.getByteSize() != place.getByteSize())
      return makeError(
          "a tensor does not have the shape that the model states");
    std::copy_n(result.data(), result.getByteSize(), place.data());
  }
  for (auto [cache, result] :
       llvm::zip_equal(stage.caches, results->drop_front(made.size())))
    if (Error error =
            span.sequence->store(signature.inputs[cache].cache, result))
      return error;
  return Error::success();
}

Error StageRunner::run(Batch &batch, unsigned worker, Hooks hooks) const {
  size_t length = stage.signature->length;
  int64_t calls = 0;
  for (Batch::Span span : batch.spans)
    calls += span.count / length;

  SmallVector<Tensor> given(batch.held.begin(), batch.held.end());
  for (auto [number, layer] : llvm::enumerate(stage.layers)) {
    Tensor input = batch.held[layer.input];
    if (Error error =
            hooks.before ? hooks.before(number, input) : Error::success())
      return error;
    int64_t width =
        std::max<int64_t>(getType(layer.op->getOperand(1)).getDimSize(1), 1);
    auto result = layers[number]->run(
        Tensor::view(input.getKind(), {input.size() / width, width},
                     input.data()),
        worker);
    if (!result)
      return result.takeError();
    given.push_back(result->front());
    if (input.size() % width ||
        given.back().size() !=
            calls * getType(layer.op->getResult(0)).getNumElements())
      return makeError("{0} does not have the shape that the model states",
                       tfl::describe(layer.op));
    if (hooks.after)
      hooks.after(number, given.back());
  }

  SmallVector<Tensor, 2> outputs;
  for (Value output : stage.outputs) {
    if (const Value *same = llvm::find(stage.inputs, output);
        same != stage.inputs.end())
      outputs.push_back(batch.held[same - stage.inputs.begin()]);
    else if (Error error =
                 Tensor::allocate(getElementKind(output.getType()),
                                  {calls, getType(output).getNumElements()})
                     .moveInto(outputs.emplace_back()))
      return error;
  }
  size_t call = 0;
  for (auto [sequence, first, count] : batch.spans)
    for (size_t position = first; rest && position < first + count;
         position += length)
      if (Error error = runCall({sequence, position, length}, call++, given,
                                outputs, worker))
        return error;
  batch.held = std::move(outputs);
  return Error::success();
}

Error StageRunner::finish(Batch &batch, unsigned worker, Hooks hooks) const {
  if (Error error = run(batch, worker, hooks))
    return error;
  for (Batch::Span span : batch.spans)
    for (unsigned cache : stage.caches)
      span.sequence->caches[stage.signature->inputs[cache].cache] = {};
  return Error::success();
}

Activations::Activations(ArrayRef<Tokens> windows, size_t first)
    : sequences(windows.size()) {
  for (auto [sequence, window] : llvm::zip_equal(sequences, windows)) {
    sequence.tokens = window;
    batches.push_back({{{&sequence, first, window.size() - first}}});
  }
}

Error Activations::advance(const StageRunner &runner,
                           StageRunner::Hooks hooks) {
  return parallelForEach(batches.size(), [&](size_t index, unsigned worker) {
    return runner.finish(batches[index], worker, hooks);
  });
}

Error litefit::parallelForEach(size_t count,
                               function_ref<Error(size_t, unsigned)> body) {
  std::vector<std::optional<std::string>> causes(count);
  parallelFor(count, [&](size_t index, unsigned worker) {
    if (Error error = body(index, worker))
      causes[index] = toString(std::move(error));
  });
  for (const std::optional<std::string> &cause : causes)
    if (cause)
      return makeError("{0}", *cause);
  return Error::success();
}

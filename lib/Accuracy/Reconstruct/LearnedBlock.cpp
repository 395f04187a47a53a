//===- LearnedBlock.cpp - A run of ops, forwards and backwards ------------===//

#include "Accuracy/Reconstruct/LearnedBlock.h"

#include "Accuracy/ActivationCache.h"
#include "Accuracy/Reconstruct/Gradients.h"
#include "Analysis/Parameters.h"
#include "Dialect/Quantized.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/Kernels/Activation.h"
#include "Support/Error.h"
#include "Support/Parallel.h"

using namespace litefit;
using llvm::Error;
using llvm::Expected;

/// An element passes through memory several times, and each time costs about as
/// much as a few multiply-adds.
static constexpr double workPerElement = 64;

static float getPower(const Tensor &tensor) {
  double sum = 0;
  for (float value : tensor.floats())
    sum += double(value) * value;
  return sum / std::max<int64_t>(tensor.size(), 1);
}

Error LearnedBlock::Trainer::plan(ArrayRef<int64_t> shape) {
  const Layer &layer = learned->layer;
  std::optional<ConvGeometry> geometry = layer.getGeometry(shape);
  auto type = dyn_cast<RankedTensorType>(layer.getResult().getType());
  if (!geometry || !type)
    return makeError("the layer can't take its input");
  auto convert = [](const ConvGeometry::Axis &axis) {
    return WindowAxis{axis.input,  axis.output,   axis.size,
                      axis.stride, axis.dilation, axis.padding};
  };
  WindowShape window = {geometry->batch, convert(geometry->height),
                        convert(geometry->width), layer.inputs, layer.outputs};
  inputShape = Shape(shape);
  resultShape = {window.batch, window.height.output, window.width.output,
                 layer.outputs};
  if (cast<tfl::LayerOpInterface>(layer.op).getLayerForm().kind ==
      tfl::LayerForm::Dense) {
    resultShape = {window.batch, layer.outputs};
    if (type.getRank() == std::ssize(shape) && shape.back() == layer.inputs)
      (resultShape = inputShape).back() = layer.outputs;
    // The rows are one image to the kernel, which is slow at a batch of pixels.
    window.width.input = window.width.output = std::exchange(window.batch, 1);
  }
  if (!(kernel = TrainableConvolution::plan(window, layer.groups)))
    return makeError("the layer has no backward kernel");
  kernel->setWeights(learned->weights.getMatrix().data(),
                     learned->weights.getBias().data());
  return Error::success();
}

void LearnedBlock::Trainer::update(float progress) {
  std::vector<float> &sum = gradients.front();
  for (const std::vector<float> &own : ArrayRef(gradients).drop_front())
    llvm::transform(own, sum.begin(), [next = sum.data()](float term) mutable {
      return *next++ + term;
    });
  LearnedWeights &weights = learned->weights;
  std::vector<float> matrix(weights.getMatrix().size());
  kernel->unpack(sum.data(), matrix.data());
  weights.descend(matrix, ArrayRef(sum).take_back(weights.getBias().size()),
                  resultSize, progress);
  kernel->setWeights(weights.getMatrix().data(), weights.getBias().data());
}

Expected<unsigned> LearnedBlock::addOperand(Value value) {
  auto [entry, isNew] = numbers.try_emplace(value, constants.size());
  if (!isNew)
    return entry->second;
  isLearned.push_back(false);
  Tensor &constant = constants.emplace_back();
  if (!isStatic(value))
    inputs.push_back(value);
  else if (!isa<NoneType>(value.getType()))
    if (Error error = loadConstant(getStored(value)).moveInto(constant))
      return error;
  return entry->second;
}

Error LearnedBlock::addNode(Operation *op) {
  Node &node = nodes.emplace_back(Node{op});
  SmallVector<Value> operands = op->getOperands();
  for (auto [index, trainer] : llvm::enumerate(trainers))
    if (trainer.learned->layer.op == op) {
      node.trainer = index;
      operands = {trainer.learned->layer.getInput().get()};
    }
  bool dependsOnLayer = node.trainer.has_value();
  for (Value operand : operands) {
    if (Error error =
            addOperand(operand).moveInto(node.operands.emplace_back()))
      return error;
    dependsOnLayer |= isLearned[node.operands.back()];
  }
  if (!node.trainer) {
    Expected<OpRunner> runner = prepareRunner(op, /*roundResults=*/false);
    if (!runner)
      return runner.takeError();
    node.runner.emplace(std::move(*runner));
  }
  if (Error error = getActivationBounds(tfl::getFusedActivation(op))
                        .moveInto(node.activation))
    return error;

  for (Value result : op->getResults()) {
    node.results.push_back(numbers[result] = constants.size());
    constants.emplace_back();
    isLearned.push_back(dependsOnLayer &&
                        getElementKind(result.getType()) == ElementKind::F32);
    Interval &bounds = node.bounds.emplace_back(node.activation);
    if (auto type = tfl::getUniformType(result)) {
      tfl::Range range = getCoveredRange(type);
      // A value that was rounded to an end of its range counts as clipped.
      float margin = type.getScale() / 2;
      bounds = {std::max(bounds.min, range.min) + margin,
                std::min(bounds.max, range.max) - margin};
    }
  }
  return Error::success();
}

Expected<LearnedBlock> LearnedBlock::create(ArrayRef<Operation *> ops,
                                            ArrayRef<LearnedLayer *> layers) {
  LearnedBlock block;
  for (LearnedLayer *layer : layers)
    block.trainers.push_back({layer});
  for (Operation *op : ops)
    if (Error error = block.addNode(op))
      return error;
  auto isAfter = [&](Operation *user) {
    return ops.back()->isBeforeInBlock(user);
  };
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (block.isLearned[block.numbers[result]] &&
          llvm::any_of(result.getUsers(), isAfter))
        block.outputs.push_back(result);
  return block;
}

LearnedBlock::Tensors LearnedBlock::start(const Sample &sample) const {
  Tensors values = constants;
  for (auto [input, tensor] : llvm::zip_equal(inputs, sample.inputs))
    values[numbers.at(input)] = tensor;
  return values;
}

static SmallVector<Tensor> gather(ArrayRef<Tensor> values,
                                  ArrayRef<unsigned> numbers) {
  return llvm::map_to_vector(numbers,
                             [&](unsigned number) { return values[number]; });
}

Error LearnedBlock::runForward(const Node &node, Tensors &values) const {
  SmallVector<Tensor> operands = gather(values, node.operands);
  SmallVector<Tensor, 1> results(1);
  if (node.trainer) {
    const Trainer &trainer = trainers[*node.trainer];
    if (operands[0].getShape() != ArrayRef(trainer.inputShape))
      return makeError("the samples differ in shape");
    if (Error error = Tensor::allocate(ElementKind::F32, trainer.resultShape)
                          .moveInto(results[0]))
      return error;
    trainer.kernel->run(operands[0].data<float>(), results[0].data<float>());
    if (node.activation != Interval())
      clampFloats(results[0].floats(), node.activation,
                  results[0].data<float>());
  } else if (Error error = node.runner->run(operands).moveInto(results)) {
    return error;
  }
  for (auto [number, result, type] :
       llvm::zip(node.results, results, node.op->getResultTypes())) {
    roundToType(result, type);
    values[number] = result;
  }
  return Error::success();
}

static void stopAtBounds(const Tensor &result, Interval bounds,
                         const Tensor &gradient) {
  const float *values = result.data<float>();
  float *own = gradient.data<float>();
  for (int64_t i = 0, size = result.size(); i < size; ++i)
    own[i] = ((values[i] > bounds.min) & (values[i] < bounds.max)) ? own[i] : 0;
}

Error LearnedBlock::runBackward(const Node &node, const Tensors &values,
                                Tensors &gradients, size_t slot) {
  SmallVector<Tensor> operands = gather(values, node.operands);
  if (node.trainer && !gradients[node.results[0]])
    llvm::fill(trainers[*node.trainer].gradients[slot], 0.0f);
  for (auto [index, result] : llvm::enumerate(node.results)) {
    Tensor gradient = std::exchange(gradients[result], {});
    if (!gradient)
      continue;
    if (node.bounds[index] != Interval())
      stopAtBounds(values[result], node.bounds[index], gradient);

    if (node.trainer) {
      Trainer &trainer = trainers[*node.trainer];
      float *own = trainer.gradients[slot].data();
      trainer.kernel->getWeightGradients(operands[0].data<float>(),
                                         gradient.data<float>(), own,
                                         own + trainer.kernel->getPackedSize());
      if (!isLearned[node.operands[0]])
        continue;
      Tensor part, &sum = gradients[node.operands[0]];
      if (Error error = Tensor::allocate(ElementKind::F32, trainer.inputShape)
                            .moveInto(part))
        return error;
      trainer.kernel->getInputGradient(gradient.data<float>(),
                                       part.data<float>());
      if (sum)
        combineFloats(BinaryFunction::Add, {part.data<float>()},
                      {sum.data<float>()}, 1, part.size(), {},
                      part.data<float>());
      sum = part;
      continue;
    }

    BackwardStep step = {node.op, *node.runner, operands, unsigned(index),
                         gradient};
    for (auto [position, number] : llvm::enumerate(node.operands)) {
      if (!isLearned[number])
        continue;
      Tensor &sum = gradients[number];
      if (!sum)
        if (Error error = makeZeros(values[number].getShape()).moveInto(sum))
          return error;
      if (Error error = addGradient(step, position, sum))
        return error;
    }
  }
  return Error::success();
}

Error LearnedBlock::findGradients(const Sample &sample, size_t slot) {
  Tensors values = start(sample), gradients(values.size());
  for (const Node &node : nodes)
    if (Error error = runForward(node, values))
      return error;
  for (auto [output, target, weight] :
       llvm::zip_equal(outputs, sample.targets, lossWeights)) {
    if (!target)
      continue;
    const Tensor &actual = values[numbers.at(output)];
    if (actual.size() != target.size())
      return makeError("a result has another size than in the float model");
    Tensor &gradient = gradients[numbers.at(output)];
    if (Error error = Tensor::allocate(ElementKind::F32, actual.getShape())
                          .moveInto(gradient))
      return error;
    float *own = gradient.data<float>(), factor = weight;
    const float *is = actual.data<float>(), *should = target.data<float>();
    for (int64_t i = 0, size = actual.size(); i < size; ++i)
      own[i] = factor * (is[i] - should[i]);
  }
  for (const Node &node : llvm::reverse(nodes))
    if (Error error = runBackward(node, values, gradients, slot))
      return error;
  return Error::success();
}

Expected<double> LearnedBlock::prepare(const Sample &sample) {
  Tensors values = start(sample);
  double work = 0;
  for (const Node &node : nodes) {
    Trainer *trainer = node.trainer ? &trainers[*node.trainer] : nullptr;
    if (trainer)
      if (Error error = trainer->plan(values[node.operands[0]].getShape()))
        return error;
    if (Error error = runForward(node, values))
      return error;
    for (unsigned result : node.results)
      work += workPerElement * values[result].size();
    if (!trainer)
      continue;
    const Tensor &result = values[node.results[0]];
    const Layer &layer = trainer->learned->layer;
    trainer->resultSize = std::sqrt(getPower(result));
    work += layer.getColumns() *
            (3.0 * result.size() + workPerElement / 2 * layer.outputs);
  }
  for (const Tensor &target : sample.targets)
    lossWeights.push_back(target ? 1 / std::max(getPower(target), 1e-12f) : 0);
  return work;
}

Error LearnedBlock::descend(ArrayRef<const Sample *> batch, size_t rounded,
                            float progress) {
  // Each sample has its own gradients, so sums don't depend on the threads.
  for (Trainer &trainer : trainers) {
    trainer.gradients.resize(batch.size());
    for (std::vector<float> &own : trainer.gradients)
      own.resize(trainer.kernel->getPackedSize() +
                 trainer.learned->layer.outputs);
  }
  std::atomic<bool> hasFailed = false;
  parallelFor(batch.size(), [&](size_t slot, unsigned) {
    if (llvm::errorToBool(findGradients(*batch[slot], slot)))
      hasFailed = true;
  });
  if (hasFailed)
    return makeError("a sample can't be run");
  parallelFor(trainers.size(), [&](size_t index, unsigned) {
    trainers[index].update(index < rounded ? progress : 0);
  });
  return Error::success();
}

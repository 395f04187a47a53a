//===- LearnedBlock.h - A run of ops, forwards and backwards --------------===//

#ifndef LITEFIT_ACCURACY_RECONSTRUCT_LEARNEDBLOCK_H
#define LITEFIT_ACCURACY_RECONSTRUCT_LEARNEDBLOCK_H

#include "Accuracy/Reconstruct/LearnedWeights.h"
#include "Analysis/Layer.h"
#include "Interpreter/Numerics/TrainableConvolution.h"
#include "Interpreter/OpRunner.h"
#include "llvm/ADT/MapVector.h"

namespace litefit {

struct LearnedLayer {
  Layer layer;
  LearnedWeights weights;
};

/// Consecutive ops of a module whose activations have their integer types.
/// Results are rounded as they will be, and gradients pass straight through the
/// rounding wherever it doesn't clip.
class LearnedBlock {
public:
  /// Each of `ops` that depends on one of `layers` is one, or has a gradient.
  static llvm::Expected<LearnedBlock> create(ArrayRef<Operation *> ops,
                                             ArrayRef<LearnedLayer *> layers);

  ArrayRef<Value> getInputs() const { return inputs; }
  /// What depends on the layers and is read after the block.
  ArrayRef<Value> getOutputs() const { return outputs; }

  struct Sample {
    SmallVector<Tensor> inputs;
    /// For each output, what it should be; false if that is not known.
    SmallVector<Tensor> targets;
  };

  /// Plans the kernels for inputs like those of `sample`. Returns the work of
  /// one sample's gradients, in multiply-adds.
  llvm::Expected<double> prepare(const Sample &sample);

  /// One step that lowers the squared error on `batch`. The first `rounded`
  /// layers are drawn to their grids by `progress`; the others stay free.
  llvm::Error descend(ArrayRef<const Sample *> batch, size_t rounded,
                      float progress);

private:
  /// By the number of each value.
  using Tensors = std::vector<Tensor>;

  struct Trainer {
    LearnedLayer *learned;
    std::unique_ptr<TrainableConvolution> kernel;
    Shape inputShape, resultShape;
    float resultSize = 0;
    /// For each sample of a batch: packed weights, then the bias.
    std::vector<std::vector<float>> gradients;

    llvm::Error plan(ArrayRef<int64_t> shape);
    void update(float progress);
  };

  struct Node {
    Operation *op;
    SmallVector<unsigned, 3> operands, results;
    /// It has one of these two.
    std::optional<OpRunner> runner;
    std::optional<size_t> trainer;
    /// Of the fused activation, and for each result also of its type.
    Interval activation;
    SmallVector<Interval, 1> bounds;
  };

  llvm::Expected<unsigned> addOperand(Value value);
  llvm::Error addNode(Operation *op);
  Tensors start(const Sample &sample) const;
  llvm::Error runForward(const Node &node, Tensors &values) const;
  llvm::Error runBackward(const Node &node, const Tensors &values,
                          Tensors &gradients, size_t slot);
  llvm::Error findGradients(const Sample &sample, size_t slot);

  DenseMap<Value, unsigned> numbers;
  Tensors constants;
  /// By number.
  std::vector<bool> isLearned;
  SmallVector<Value> inputs, outputs;
  /// For each output, one over the power of its target.
  SmallVector<float> lossWeights;
  std::vector<Node> nodes;
  std::vector<Trainer> trainers;
};

} // namespace litefit

#endif // LITEFIT_ACCURACY_RECONSTRUCT_LEARNEDBLOCK_H

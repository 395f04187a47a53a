//===- TrainableConvolution.h - With gradients ----------------------------===//

#ifndef LITEFIT_INTERPRETER_NUMERICS_TRAINABLECONVOLUTION_H
#define LITEFIT_INTERPRETER_NUMERICS_TRAINABLECONVOLUTION_H

#include "Interpreter/Numerics/Window.h"

namespace litefit {

/// A convolution whose weights change between runs. Weights and their gradients
/// are laid out as those of a `Filter`. Any thread may call the const methods.
class TrainableConvolution {
public:
  /// Null if oneDNN has no kernels for the shape.
  static std::unique_ptr<TrainableConvolution> plan(const WindowShape &shape,
                                                    int64_t groups);
  virtual ~TrainableConvolution() = default;

  virtual void setWeights(const float *weights, const float *bias) = 0;
  virtual void run(const float *input, float *output) const = 0;

  /// Each takes the gradient of the output.
  virtual void getInputGradient(const float *gradient, float *input) const = 0;
  virtual void getWeightGradients(const float *input, const float *gradient,
                                  float *packed, float *bias) const = 0;

  /// Packed gradients have the kernel's own layout, and can be summed in it.
  virtual size_t getPackedSize() const = 0;
  virtual void unpack(const float *packed, float *weights) const = 0;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_NUMERICS_TRAINABLECONVOLUTION_H

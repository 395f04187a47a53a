//===- Window.h - Convolution and pooling of NHWC images ------------------===//

#ifndef LITEFIT_INTERPRETER_NUMERICS_WINDOW_H
#define LITEFIT_INTERPRETER_NUMERICS_WINDOW_H

#include "Interpreter/Numerics/Elementwise.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace litefit {

/// Output `o` reads the inputs o * stride - padding + tap * dilation, for each
/// tap below `size`.
struct WindowAxis {
  int64_t input, output, size, stride = 1, dilation = 1, padding = 0;

  /// How far the last window reaches past the input.
  int64_t getEndPadding() const {
    return std::max<int64_t>(0, (output - 1) * stride + (size - 1) * dilation +
                                    1 - padding - input);
  }
  /// oneDNN's generated kernels assume that no window is wider than the image
  /// by much, and unroll their code over it.
  bool isOrdinary() const {
    constexpr int64_t longest = 64;
    return size <= longest && stride <= longest && dilation <= longest &&
           padding <= input && getEndPadding() <= input;
  }
};

/// Every size is positive.
struct WindowShape {
  int64_t batch;
  WindowAxis height, width;
  int64_t inputChannels, outputChannels;
};

/// An operation that is planned once and then run from any thread.
class WindowOperation {
public:
  virtual ~WindowOperation() = default;

  virtual size_t getScratchBytes() const = 0;
  virtual void run(const float *input, float *output, void *scratch) const = 0;
};

struct Filter {
  /// [outputChannels, height, width, inputChannels / groups].
  const float *weights;
  /// May be null.
  const float *bias;
  int64_t groups = 1;
  Interval bounds;
};

/// Copies what it needs of `filter`.
std::unique_ptr<WindowOperation> planConvolution(const WindowShape &shape,
                                                 const Filter &filter);

/// The transpose of a convolution without groups: here each input `i` adds to
/// the outputs i * stride - padding + tap. Copies what it needs of `filter`.
std::unique_ptr<WindowOperation>
planTransposeConvolution(const WindowShape &shape, const Filter &filter);

/// Padding takes no part in a maximum or an average.
enum class Pooling { Average, Maximum };

llvm::Expected<std::unique_ptr<WindowOperation>>
planPooling(const WindowShape &shape, Pooling pooling);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_NUMERICS_WINDOW_H

//===- Activation.cpp - The activation that an op applies to its result ---===//

#include "Interpreter/Kernels/Activation.h"

#include "Interpreter/Kernel.h"

using namespace litefit;

llvm::Expected<Interval>
litefit::getActivationBounds(llvm::StringRef activation) {
  if (activation == "NONE")
    return Interval();
  if (activation == "RELU")
    return Interval{.min = 0};
  if (activation == "RELU6")
    return Interval{0, 6};
  if (activation == "RELU_N1_TO_1")
    return Interval{-1, 1};
  return unsupported("runtimes don't agree on a fused " + activation);
}

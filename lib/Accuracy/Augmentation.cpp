//===- Augmentation.cpp - More images from a few --------------------------===//

#include "Accuracy/Augmentation.h"

#include <random>

using namespace litefit;

bool litefit::takesImage(func::FuncOp function) {
  constexpr int64_t leastSide = 16, mostChannels = 4;
  auto type = function.getNumArguments() == 1
                  ? dyn_cast<RankedTensorType>(function.getArgumentTypes()[0])
                  : nullptr;
  return type && type.getElementType().isF32() && type.getRank() == 4 &&
         type.getDimSize(1) >= leastSide && type.getDimSize(2) >= leastSide &&
         type.getDimSize(3) > 0 && type.getDimSize(3) <= mostChannels;
}

/// What lies beyond an edge is the mirror image of what lies within.
static int64_t reflect(int64_t index, int64_t size) {
  return index < 0 ? -1 - index : std::min(index, 2 * size - 1 - index);
}

llvm::Expected<Tensor> litefit::augment(const Tensor &image,
                                        const Tensor &other, uint32_t seed) {
  llvm::Expected<Tensor> result = image.clone();
  if (!result || other.getShape() != image.getShape())
    return result;
  int64_t height = image.getDim(1), width = image.getDim(2),
          channels = image.getDim(3);
  std::mt19937 random(seed);
  auto draw = [&](int64_t count) { return int64_t(random() % count); };
  int64_t down = draw(height / 2) - height / 4,
          right = draw(width / 2) - width / 4;
  bool isMirrored = draw(2);
  // The other image fills one of the four corners that meet here.
  int64_t cutRow = draw(height), cutColumn = draw(width);
  bool coversTop = draw(2), coversLeft = draw(2);

  float *next = result->data<float>();
  for (int64_t line : llvm::seq(image.getDim(0) * height)) {
    int64_t row = line % height;
    int64_t first = (line - row + reflect(row + down, height)) * width;
    for (int64_t column : llvm::seq(width)) {
      bool isCovered =
          (row < cutRow) == coversTop && (column < cutColumn) == coversLeft;
      int64_t source =
          reflect((isMirrored ? width - 1 - column : column) + right, width);
      next = std::copy_n((isCovered ? other : image).data<float>() +
                             (first + source) * channels,
                         channels, next);
    }
  }
  return result;
}

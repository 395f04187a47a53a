//===- Augmentation.h - More images from a few ----------------------------===//

#ifndef LITEFIT_ACCURACY_AUGMENTATION_H
#define LITEFIT_ACCURACY_AUGMENTATION_H

#include "Dialect/TFLDialect.h"
#include "Interpreter/Tensor.h"

namespace litefit {

/// Whether all that `function` takes is one float image, channels last.
bool takesImage(func::FuncOp function);

/// `image` shifted and perhaps mirrored, with a part of it covered by `other`.
/// The float model gives the targets, so the result need not keep any label.
llvm::Expected<Tensor> augment(const Tensor &image, const Tensor &other,
                               uint32_t seed);

} // namespace litefit

#endif // LITEFIT_ACCURACY_AUGMENTATION_H

//===- Activation.h - The activation that an op applies to its result -----===//

#ifndef LITEFIT_INTERPRETER_KERNELS_ACTIVATION_H
#define LITEFIT_INTERPRETER_KERNELS_ACTIVATION_H

#include "Interpreter/Numerics/Elementwise.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace litefit {

/// The bounds that a `fused_activation_function` clamps to. TANH and SIGN_BIT,
/// which the runtime applies only in recurrent ops, are unsupported.
llvm::Expected<Interval> getActivationBounds(llvm::StringRef activation);

} // namespace litefit

#endif // LITEFIT_INTERPRETER_KERNELS_ACTIVATION_H

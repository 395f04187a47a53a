//===- Error.h - Errors in code that has no IR to point at ----------------===//

#ifndef LITEFIT_SUPPORT_ERROR_H
#define LITEFIT_SUPPORT_ERROR_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace litefit {

/// An error for the user: what is wrong, where, and the way out.
template <typename... Args>
llvm::Error makeError(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace litefit

#endif // LITEFIT_SUPPORT_ERROR_H

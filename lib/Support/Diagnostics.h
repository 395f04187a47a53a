//===- Diagnostics.h - What trials may say --------------------------------===//

#ifndef LITEFIT_SUPPORT_DIAGNOSTICS_H
#define LITEFIT_SUPPORT_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"

namespace litefit {

/// A handler for work whose result is never shown, so that neither are its
/// warnings and notes.
inline mlir::LogicalResult dropAllButErrors(mlir::Diagnostic &said) {
  return mlir::failure(said.getSeverity() == mlir::DiagnosticSeverity::Error);
}

} // namespace litefit

#endif // LITEFIT_SUPPORT_DIAGNOSTICS_H

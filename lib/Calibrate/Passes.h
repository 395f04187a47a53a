//===- Passes.h - Passes that measure a model on samples ------------------===//

#ifndef LITEFIT_CALIBRATE_PASSES_H
#define LITEFIT_CALIBRATE_PASSES_H

#include "Calibrate/Calibrate.h"

#include "mlir/Pass/Pass.h"

namespace litefit {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Calibrate/Passes.h.inc"

} // namespace litefit

#endif // LITEFIT_CALIBRATE_PASSES_H

//===- Fingerprint.h - Ties saved statistics to their model ---------------===//

#ifndef LITEFIT_CALIBRATE_FINGERPRINT_H
#define LITEFIT_CALIBRATE_FINGERPRINT_H

#include "Calibrate/Statistics.h"

namespace litefit {

Fingerprint takeFingerprint(ModuleOp module);

} // namespace litefit

#endif // LITEFIT_CALIBRATE_FINGERPRINT_H

//===- TargetPrecision.h - What a target asks of quantization -------------===//

#ifndef LITEFIT_PLACE_TARGETPRECISION_H
#define LITEFIT_PLACE_TARGETPRECISION_H

#include "Dialect/TFLDialect.h"
#include "Targets/Platform.h"

namespace litefit {

/// The limit that float `op` would break at `precision` on a device that has
/// no float to fall back on, if plain int8 would break none.
std::optional<std::string> findPrecisionLimit(Operation *op,
                                              tfl::PrecisionAttr precision,
                                              const Platform &platform);

} // namespace litefit

#endif // LITEFIT_PLACE_TARGETPRECISION_H

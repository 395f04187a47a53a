//===- Normalization.h - How stored values become real ones ---------------===//

#ifndef LITEFIT_DATA_NORMALIZATION_H
#define LITEFIT_DATA_NORMALIZATION_H

#include "Data/Runs.h"

namespace litefit::data {

/// That of pixels.
inline constexpr DType byteType{DType::UInt, 1};

/// For values of `type`, which `origin` names. None if they are real already.
llvm::Expected<std::optional<Normalization>>
chooseNormalization(DType type, llvm::StringRef origin,
                    const Destination &destination, Messages &messages);

llvm::Error checkNormalization(const Normalization &normalization,
                               int64_t channels, const InputSpec &input);

} // namespace litefit::data

#endif // LITEFIT_DATA_NORMALIZATION_H

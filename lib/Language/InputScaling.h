//===- InputScaling.h - Scales the channels that a matrix reads -----------===//

#ifndef LITEFIT_LANGUAGE_INPUTSCALING_H
#define LITEFIT_LANGUAGE_INPUTSCALING_H

#include "Language/WeightUsers.h"

namespace litefit {

/// Whether each user has the matrix's columns along its last axis.
bool canScaleInputs(const WeightUsers &users);

/// Multiplies by `factors` what each layer reads and what each lookup gives:
/// through the weight of the norm before it, or else by a new op.
void scaleInputs(ArrayRef<const WeightUsers *> group, ArrayRef<float> factors);

} // namespace litefit

#endif // LITEFIT_LANGUAGE_INPUTSCALING_H

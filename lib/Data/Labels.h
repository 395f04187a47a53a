//===- Labels.h - The right answers for samples ---------------------------===//

#ifndef LITEFIT_DATA_LABELS_H
#define LITEFIT_DATA_LABELS_H

#include "Data/Matching.h"

namespace litefit::data {

/// Gives the same number of labels for each row of `column`, from the options'
/// file or else from the sub-folders that its files are in. Empty if there is
/// neither.
llvm::Expected<std::vector<int64_t>> readLabels(const Column &column,
                                                const DataOptions &options,
                                                Messages &messages);

} // namespace litefit::data

#endif // LITEFIT_DATA_LABELS_H

//===- LabelTable.h - Labels from a CSV file ------------------------------===//

#ifndef LITEFIT_DATA_LABELTABLE_H
#define LITEFIT_DATA_LABELTABLE_H

#include "Data/Messages.h"

namespace litefit::data {

/// A class for each sample, of which `files` has the paths. The table names
/// them by those or, if they `areRows` of arrays, by their numbers.
llvm::Expected<std::vector<int64_t>>
labelByTable(llvm::StringRef text, llvm::ArrayRef<llvm::StringRef> files,
             bool areRows, Messages &messages);

} // namespace litefit::data

#endif // LITEFIT_DATA_LABELTABLE_H

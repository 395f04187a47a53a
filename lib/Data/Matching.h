//===- Matching.h - Which source feeds which input ------------------------===//

#ifndef LITEFIT_DATA_MATCHING_H
#define LITEFIT_DATA_MATCHING_H

#include "Data/Runs.h"

namespace litefit::data {

/// The rows of one input, from every file.
class Column {
public:
  void append(Run run);
  llvm::ArrayRef<Run> getRuns() const { return runs; }
  size_t getRowCount() const { return ends.empty() ? 0 : ends.back(); }
  size_t getBatch() const { return runs.empty() ? 1 : runs.front().batch; }

  /// The run that holds `row`, and the row's index there.
  std::pair<const Run &, size_t> locate(size_t row) const;

private:
  std::vector<Run> runs;
  std::vector<size_t> ends;
};

/// Gives a column for each input of each signature. The columns of a signature
/// hold equally many samples.
llvm::Expected<std::vector<std::vector<Column>>>
matchInputs(llvm::ArrayRef<SignatureSpec> signatures,
            const DataOptions &options, Messages &messages);

/// The last batch overlaps the one before it rather than leave rows unread.
inline size_t countSamples(const Column &column) {
  return llvm::divideCeil(column.getRowCount(), column.getBatch());
}

} // namespace litefit::data

#endif // LITEFIT_DATA_MATCHING_H

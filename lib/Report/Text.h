//===- Text.h - A model's names and numbers, fit to show ------------------===//

#ifndef LITEFIT_REPORT_TEXT_H
#define LITEFIT_REPORT_TEXT_H

#include "llvm/Support/JSON.h"

namespace litefit {

/// The version of every JSON report.
inline constexpr int reportVersion = 1;

/// `text` as valid UTF-8, which JSON demands and a model's names need not be.
std::string toUtf8(llvm::StringRef text);

/// `text` with control characters spelled out, so that a tensor's name can't
/// steer a terminal.
std::string toPrintable(llvm::StringRef text);

/// "512 B", "98.5 KB", "4.20 GB"
std::string formatBytes(uint64_t bytes);

/// "1 op", "3 ops"
std::string formatCount(size_t count, llvm::StringRef noun);

} // namespace litefit

#endif // LITEFIT_REPORT_TEXT_H

//===- ReportFile.h - A report as JSON, or as a page that shows it --------===//

#ifndef LITEFIT_REPORT_REPORTFILE_H
#define LITEFIT_REPORT_REPORTFILE_H

#include "llvm/Support/JSON.h"

namespace litefit {

/// Whether a report of this name is a page.
bool isPage(llvm::StringRef path);

llvm::Error writeReport(llvm::StringRef path, const llvm::json::Value &report);

} // namespace litefit

#endif // LITEFIT_REPORT_REPORTFILE_H

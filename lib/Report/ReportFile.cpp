//===- ReportFile.cpp - A report as JSON, or as a page that shows it ------===//

#include "Report/ReportFile.h"

#include "Support/Files.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

/// The files of Page/, joined at build time.
static constexpr StringRef page =
#include "Report/Page.inc"
    ;

bool litefit::isPage(StringRef path) {
  return path.ends_with_insensitive(".html");
}

static std::string makePage(const json::Value &report) {
  auto [before, after] = page.split("{{report}}");
  std::string text = before.str();
  // With no '<' in the data, no name can end the element that holds it.
  for (char character : formatv("{0}", report).str()) {
    if (character == '<')
      text += "\\u003c";
    else
      text += character;
  }
  return text.append(after);
}

Error litefit::writeReport(StringRef path, const json::Value &report) {
  return writeFile(path, isPage(path) ? makePage(report)
                                      : formatv("{0:2}\n", report).str());
}

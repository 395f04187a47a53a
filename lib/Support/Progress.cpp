//===- Progress.cpp - A progress bar on a terminal ------------------------===//

#include "Support/Progress.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"

#include <atomic>

using namespace litefit;

static std::atomic<bool> barShowing = false;

Progress::Progress(llvm::StringRef label, size_t total)
    : label(label), total(total),
      visible(total > 0 && llvm::errs().is_displayed() &&
              !barShowing.exchange(true)) {}

Progress::~Progress() {
  if (!visible)
    return;
  clearLine();
  barShowing = false;
}

void Progress::advance(size_t steps) {
  if (!visible)
    return;
  std::lock_guard lock(mutex);
  done = std::min(done + steps, total);
  size_t percent = 100 * done / total;
  if (percent == std::exchange(drawnPercent, percent))
    return;
  constexpr size_t width = 30;
  std::string bar(width * done / total, '#');
  bar.resize(width, '.');
  llvm::errs()
      << llvm::formatv("\r{0} [{1}] {2}/{3}", label, bar, done, total).str();
}

void Progress::clearLine() {
  if (barShowing)
    llvm::errs() << "\r\033[K";
}

//===- Exhaustion.cpp - Running out of memory is no crash -----------------===//

#include "Support/Exhaustion.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>

void litefit::reportExhaustion() {
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    std::fputs("litefit: error: out of memory; allow it more, or try fewer "
               "--threads or --effort fast\n",
               stderr);
    // Removes partial outputs.
    llvm::sys::RunInterruptHandlers();
    std::_Exit(1);
  });
}

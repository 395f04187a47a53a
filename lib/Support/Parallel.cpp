//===- Parallel.cpp - The process's worker threads ------------------------===//

#include "Support/Parallel.h"

#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/ThreadPool.h"

#include <atomic>

static std::atomic<unsigned> requestedWorkers = 0;
static thread_local bool insideLoop = false;

void litefit::setWorkerCount(unsigned count) { requestedWorkers = count; }

unsigned litefit::getWorkerCount() {
  static const unsigned cores =
      llvm::hardware_concurrency().compute_thread_count();
  unsigned requested = requestedWorkers;
  return requested ? requested : cores;
}

void litefit::parallelFor(size_t count,
                          llvm::function_ref<void(size_t, unsigned)> body) {
  size_t workers = insideLoop ? 1 : std::min<size_t>(getWorkerCount(), count);
  if (workers <= 1) {
    for (size_t index = 0; index < count; ++index)
      body(index, 0);
    return;
  }

  std::atomic<size_t> next = 0;
  auto work = [&](unsigned worker) {
    llvm::SaveAndRestore nested(insideLoop, true);
    for (size_t index = next++; index < count; index = next++)
      body(index, worker);
  };
  // Threads start on demand and then stay, with their thread-local caches.
  constexpr unsigned maxThreads = 1024;
  static llvm::DefaultThreadPool pool(llvm::hardware_concurrency(maxThreads));
  llvm::ThreadPoolTaskGroup group(pool);
  for (unsigned worker = 1; worker < workers; ++worker)
    group.async(work, worker);
  work(0);
  group.wait();
}

//===- Buffer.h - Aligned memory that grows on demand ---------------------===//

#ifndef LITEFIT_INTERPRETER_BUFFER_H
#define LITEFIT_INTERPRETER_BUFFER_H

#include "Support/Error.h"

#include "llvm/Support/Alignment.h"

#include <cstdlib>
#include <memory>
#include <sys/mman.h>

namespace litefit {

class Buffer {
public:
  /// Growing loses the contents. Afterwards `data` is not null.
  llvm::Error reserve(size_t bytes) {
    if (memory && bytes <= capacity)
      return llvm::Error::success();
    memory.reset();
    capacity = llvm::alignTo(std::max<size_t>(bytes, 1), alignment);
    // Not aligned_alloc: glibc can't serve it from a freed block of the same
    // size, so the heap would grow with each layer that is loaded and dropped.
    memory.reset(std::malloc(capacity + alignment));
    if (!memory)
      return makeError("out of memory for {0} bytes; try fewer --threads",
                       bytes);
#ifdef MADV_HUGEPAGE
    // Huge pages spare a large tensor most page faults and TLB misses. Only
    // those that it fills are asked for, as each is resident in full.
    constexpr size_t hugePage = 2 << 20;
    size_t head = llvm::offsetToAlignedAddr(data(), llvm::Align(hugePage));
    if (capacity >= head + hugePage)
      madvise(static_cast<char *>(data()) + head,
              llvm::alignDown(capacity - head, hugePage), MADV_HUGEPAGE);
#endif
    return llvm::Error::success();
  }

  void *data() const {
    return static_cast<char *>(memory.get()) +
           llvm::offsetToAlignedAddr(memory.get(), llvm::Align(alignment));
  }
  size_t size() const { return memory ? capacity : 0; }

private:
  static constexpr size_t alignment = 64;

  struct Free {
    void operator()(void *pointer) const { std::free(pointer); }
  };
  std::unique_ptr<void, Free> memory;
  size_t capacity = 0;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_BUFFER_H

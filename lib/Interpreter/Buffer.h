//===- Buffer.h - Aligned memory that grows on demand ---------------------===//

#ifndef LITEFIT_INTERPRETER_BUFFER_H
#define LITEFIT_INTERPRETER_BUFFER_H

#include "Support/Error.h"

#include "llvm/Support/MathExtras.h"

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
    // Huge pages spare most page faults and TLB misses of a large tensor.
    constexpr size_t cacheLine = 64, hugePage = 2 << 20;
    size_t alignment = bytes >= hugePage / 2 ? hugePage : cacheLine;
    memory.reset();
    capacity = llvm::alignTo(std::max<size_t>(bytes, 1), alignment);
    memory.reset(std::aligned_alloc(alignment, capacity));
    if (!memory)
      return makeError("out of memory for {0} bytes; try fewer --threads",
                       bytes);
#ifdef MADV_HUGEPAGE
    if (alignment == hugePage)
      madvise(memory.get(), capacity, MADV_HUGEPAGE);
#endif
    return llvm::Error::success();
  }

  void *data() const { return memory.get(); }
  size_t size() const { return memory ? capacity : 0; }

private:
  struct Free {
    void operator()(void *pointer) const { std::free(pointer); }
  };
  std::unique_ptr<void, Free> memory;
  size_t capacity = 0;
};

} // namespace litefit

#endif // LITEFIT_INTERPRETER_BUFFER_H

//===- SanitizerOptions.cpp - Defaults of every sanitized program ---------===//

// LLVM's allocators poison memory in inline code, and the uninstrumented
// archives never lift the poison. Allocations fail as under a cap on memory.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0:handle_abort=1:allocator_may_return_null=1:"
         "max_allocation_size_mb=256:malloc_context_size=8";
}

extern "C" const char *__ubsan_default_options() {
  return "print_stacktrace=1";
}

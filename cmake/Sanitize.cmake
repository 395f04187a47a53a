# ASan, UBSan, assertions and libFuzzer's coverage, at the lowest cost in compile
# time: -O1 would double it. Stack traces name functions, but no lines.

set(ignored ${PROJECT_SOURCE_DIR}/test/fuzz/uninstrumented.txt)
string(JOIN " " CMAKE_CXX_FLAGS ${CMAKE_CXX_FLAGS}
  -O0 -D_GLIBCXX_ASSERTIONS
  -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
  -fno-sanitize=vptr,function # MLIR's archives have no such information
  -fsanitize-address-use-after-return=never
  -fsanitize-coverage=inline-8bit-counters,pc-table
  -fsanitize-ignorelist=${ignored} -fsanitize-coverage-ignorelist=${ignored})

set(LITEFIT_SANITIZER_OPTIONS ${PROJECT_SOURCE_DIR}/test/fuzz/SanitizerOptions.cpp)

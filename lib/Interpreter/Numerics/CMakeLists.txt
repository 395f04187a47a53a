# Not find_package(dnnl), which asks for the OpenCL headers.
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_library(GOMP_LIBRARY libgomp.so.1 REQUIRED)
find_package(hwy 1.0 REQUIRED CONFIG)

add_litefit_library(Numerics
  Convolution.cpp
  Elementwise.cpp
  OneDnn.cpp
  Statistics.cpp
  HOT NO_PCH
  LINK LitefitSupport hwy::hwy ${DNNL_LIBRARY} ${GOMP_LIBRARY})

# Each instruction set is another copy of every loop to compile.
target_compile_definitions(LitefitNumerics PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

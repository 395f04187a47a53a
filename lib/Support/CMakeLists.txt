add_litefit_library(Support
  Files.cpp
  Parallel.cpp
  Progress.cpp
  NO_PCH)

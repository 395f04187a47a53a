add_litefit_library(Support
  Files.cpp
  Json.cpp
  Parallel.cpp
  Progress.cpp
  NO_PCH)

add_litefit_library(Support
  Exhaustion.cpp
  Files.cpp
  Json.cpp
  Parallel.cpp
  Progress.cpp
  NO_PCH)

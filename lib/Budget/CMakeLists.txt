litefit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Budget)

add_litefit_library(Annealing Annealing.cpp HOT NO_PCH)

add_litefit_library(Budget
  Budget.cpp
  Choices.cpp
  ModelBuilder.cpp
  Noise.cpp
  Passes.cpp
  PlanPrecision.cpp
  RoundingLosses.cpp
  Sites.cpp
  Widening.cpp
  LINK LitefitAccuracy LitefitAnnealing LitefitPlace)

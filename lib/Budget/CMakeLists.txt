add_litefit_library(Annealing Annealing.cpp HOT NO_PCH)

add_litefit_library(Budget
  Budget.cpp
  Costs.cpp
  Noise.cpp
  Sites.cpp
  LINK LitefitAccuracy LitefitAnnealing LitefitTargets)

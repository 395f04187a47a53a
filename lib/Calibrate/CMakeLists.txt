litefit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Calibrate)

add_litefit_library(Calibrate
  ApplyStatistics.cpp
  CalibratePass.cpp
  CollectStatistics.cpp
  Fingerprint.cpp
  Histogram.cpp
  Observers.cpp
  Statistics.cpp
  VECTORIZE
  LINK LitefitAnalysis LitefitEvaluate)

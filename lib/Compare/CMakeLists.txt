add_litefit_library(Compare
  ComparisonReport.cpp
  Recording.cpp
  Rescaling.cpp
  TensorErrors.cpp
  TensorPairs.cpp
  LINK LitefitAccuracy LitefitEvaluate LitefitReport)

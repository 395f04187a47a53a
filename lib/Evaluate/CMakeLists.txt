add_litefit_library(Evaluate
  BadSamples.cpp
  Comparison.cpp
  Runner.cpp
  Samples.cpp
  Signatures.cpp
  LINK LitefitData LitefitDialect LitefitInterpreter)

add_litefit_executable(litefit-run litefit-run.cpp
  LINK LitefitFlatbuffer LitefitInterpreter)

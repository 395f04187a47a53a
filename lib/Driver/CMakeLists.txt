add_litefit_library(Registration
  Registration.cpp
  LINK LitefitDialect)

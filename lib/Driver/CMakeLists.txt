add_litefit_library(Registration
  Registration.cpp
  LINK LitefitCalibrate LitefitDialect LitefitPlace)

set(phases
  LitefitCalibrate
  LitefitFlatbuffer
  LitefitPlace
  LitefitQuantize
  LitefitSimplify)

add_litefit_library(Registration Registration.cpp LINK ${phases})

add_litefit_library(Driver
  Calibrate.cpp
  Compile.cpp
  Inspect.cpp
  Job.cpp
  LINK ${phases} LitefitReport LitefitTargets)

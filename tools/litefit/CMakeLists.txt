find_package(CLI11 REQUIRED CONFIG)

add_litefit_executable(litefit
  BudgetFlags.cpp
  CommandLine.cpp
  CompileFlags.cpp
  Main.cpp
  SharedFlags.cpp
  LINK LitefitDriver CLI11::CLI11)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS LITEFIT_VERSION="${PROJECT_VERSION}")
install(TARGETS litefit)

add_litefit_library(Report
  CompileReport.cpp
  Inventory.cpp
  Text.cpp
  LINK LitefitDialect)

add_litefit_library(PlaceSearch
  Picker.cpp
  Problem.cpp
  Schedule.cpp
  NO_PCH)

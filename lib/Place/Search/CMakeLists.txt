add_litefit_library(PlaceSearch
  Partitioners.cpp
  Picker.cpp
  Problem.cpp
  Schedule.cpp
  NO_PCH)

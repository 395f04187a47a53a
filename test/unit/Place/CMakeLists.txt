add_litefit_unittest(Place
  PickerTest.cpp
  ScheduleTest.cpp
  NO_PCH
  LINK LitefitPlaceSearch)

add_litefit_unittest(Accuracy RoundingTest.cpp NO_PCH LINK LitefitRounding)

add_litefit_unittest(Accuracy RoundingTest.cpp NO_PCH LINK LitefitRounding)
add_litefit_unittest(Gradients GradientsTest.cpp LINK LitefitAccuracy)

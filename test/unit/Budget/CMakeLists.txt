add_litefit_unittest(Budget AnnealingTest.cpp NO_PCH LINK LitefitAnnealing)

add_litefit_executable(litefit-opt Main.cpp LINK LitefitFlatbuffer LitefitRegistration)
install(TARGETS litefit-opt)

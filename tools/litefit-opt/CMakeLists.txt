add_litefit_executable(litefit-opt Main.cpp LINK LitefitRegistration)
install(TARGETS litefit-opt)

find_package(PkgConfig REQUIRED)
pkg_check_modules(TOML REQUIRED IMPORTED_TARGET GLOBAL tomlplusplus)

add_litefit_library(Toml TomlTable.cpp NO_PCH LINK LitefitSupport)
target_link_libraries(LitefitToml PRIVATE PkgConfig::TOML)

add_litefit_library(Toml TomlTable.cpp NO_PCH LINK LitefitSupport)
target_link_libraries(LitefitToml PRIVATE PkgConfig::TOML)

find_package(GTest REQUIRED CONFIG)
litefit_add_subdirectories()

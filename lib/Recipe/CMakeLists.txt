find_package(PkgConfig REQUIRED)
pkg_check_modules(PCRE2 REQUIRED libpcre2-8)
find_library(PCRE2_ARCHIVE libpcre2-8.a HINTS ${PCRE2_LIBRARY_DIRS} REQUIRED)

add_litefit_library(Recipe
  Application.cpp
  JsonRecipe.cpp
  Pattern.cpp
  Recipe.cpp
  TomlRecipe.cpp
  LINK LitefitQuantize LitefitToml ${PCRE2_ARCHIVE})

# The page is one string in the program: page.html, with the other files in it.
set(scripts elements.js model.js verdict.js charts.js graph.js table.js main.js)
list(TRANSFORM scripts PREPEND Page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  Page/page.html Page/page.css ${scripts})
foreach(file IN LISTS scripts)
  file(READ ${file} text)
  string(APPEND script "${text}")
endforeach()
file(READ Page/page.css style)
file(READ Page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT Page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)

add_litefit_library(Report
  CompileReport.cpp
  Inventory.cpp
  ReportFile.cpp
  Text.cpp
  LINK LitefitDialect LitefitEvaluate LitefitSupport)

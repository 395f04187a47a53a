# Runs when the wheel is made. Copies in the shared libraries that `programs`
# need, but for the C and C++ runtimes, and the licences of all bundled code.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs}
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|rt|gcc_s|stdc\\+\\+)\\.so")

set(packages libmlir-22-dev libcli11-dev libeigen3-dev libflatbuffers-dev)
file(MAKE_DIRECTORY ${CMAKE_INSTALL_PREFIX}/lib ${CMAKE_INSTALL_PREFIX}/licenses)
foreach(library IN LISTS libraries)
  # A wheel holds no links, so each file takes the name that it is loaded by.
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/lib/${name})
  execute_process(COMMAND dpkg-query --search */${name}
    OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  list(APPEND packages ${package})
endforeach()

foreach(package IN LISTS packages)
  file(COPY_FILE /usr/share/doc/${package}/copyright
    ${CMAKE_INSTALL_PREFIX}/licenses/${package})
endforeach()

# Defines LitefitMLIR: the parts of MLIR that litefit uses, over the static
# LLVMSupport. MLIR's own targets name the 150 MB libLLVM.so, which would be
# loaded at every start and shipped in every wheel.

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

function(litefit_collect_mlir_archives target)
  if(NOT target MATCHES "^MLIR" OR target IN_LIST mlir_seen)
    return()
  endif()
  list(APPEND mlir_seen ${target})
  get_target_property(needs ${target} INTERFACE_LINK_LIBRARIES)
  foreach(need IN LISTS needs)
    litefit_collect_mlir_archives(${need})
  endforeach()
  # GNU ld wants each archive before those that it needs.
  get_target_property(archive ${target} LOCATION)
  list(PREPEND mlir_archives ${archive})
  return(PROPAGATE mlir_seen mlir_archives)
endfunction()

foreach(root MLIRFuncDialect MLIRQuantUtils MLIRParser MLIRTransforms)
  litefit_collect_mlir_archives(${root})
endforeach()

add_library(LitefitMLIR INTERFACE)
target_include_directories(LitefitMLIR SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS})
target_link_libraries(LitefitMLIR INTERFACE
  ${mlir_archives}
  ${LLVM_LIBRARY_DIR}/libLLVMTargetParser.a
  ${LLVM_LIBRARY_DIR}/libLLVMSupport.a
  ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a
  Threads::Threads)
target_link_options(LitefitMLIR INTERFACE LINKER:--gc-sections)

# ccache, and one precompiled header of MLIR for the whole project.

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
if(CMAKE_CXX_COMPILER_LAUNCHER)
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env
    CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 CCACHE_INODECACHE=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime)
endif()

# Not target_precompile_headers: its output holds the checkout's path, so a
# second clone would miss the cache on every file. This one names only system
# headers and has the same bytes wherever it is built.
set(LITEFIT_PCH ${PROJECT_BINARY_DIR}/mlir.pch)
set(pch_headers
  llvm/ADT/MapVector.h llvm/ADT/SetVector.h llvm/ADT/StringSwitch.h
  llvm/ADT/TypeSwitch.h llvm/Support/FormatVariadic.h llvm/Support/JSON.h
  mlir/Bytecode/BytecodeOpInterface.h mlir/Dialect/Func/IR/FuncOps.h
  mlir/Dialect/Quant/IR/QuantTypes.h mlir/IR/Builders.h mlir/IR/BuiltinOps.h
  mlir/IR/DialectResourceBlobManager.h mlir/IR/IRMapping.h mlir/IR/Matchers.h
  mlir/IR/OpImplementation.h mlir/IR/PatternMatch.h mlir/IR/TypeUtilities.h
  mlir/Pass/Pass.h mlir/Pass/PassManager.h
  mlir/Transforms/GreedyPatternRewriteDriver.h)
# Any regular file does; ccache would stop caching at /dev/null.
set(pch_main ${LLVM_INCLUDE_DIR}/llvm/Config/llvm-config.h)
list(TRANSFORM pch_headers PREPEND --include=)
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pch_includes)
string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
separate_arguments(pch_flags UNIX_COMMAND
  "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${config}}")
add_custom_command(OUTPUT ${LITEFIT_PCH}
  COMMAND ${CMAKE_CXX_COMPILER} ${pch_flags} -std=c++20 -fPIC ${pch_includes}
          ${pch_headers} -fpch-instantiate-templates -Xclang -fno-pch-timestamp
          -x c++-header ${pch_main} -o ${LITEFIT_PCH}
  WORKING_DIRECTORY /
  DEPENDS ${pch_main}
  COMMENT "Precompiling the MLIR headers")
add_custom_target(LitefitPCH DEPENDS ${LITEFIT_PCH})

# compile_schema(<name> [flatc flag]...) makes the accessors for <name>.fbs.
function(compile_schema name)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${name}_generated.h)
  add_custom_command(OUTPUT ${header}
    COMMAND flatbuffers::flatc --cpp --scoped-enums --no-warnings ${ARGN}
            -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs
    DEPENDS ${name}.fbs)
  add_custom_target(Litefit${name}Accessors DEPENDS ${header})
  add_dependencies(LitefitGenerated Litefit${name}Accessors)
endfunction()
compile_schema(Schema --binary --schema --bfbs-gen-embed)
compile_schema(InterfaceMetadata)

add_litefit_library(Flatbuffer
  Archive.cpp
  CArray.cpp
  Export.cpp
  ExportTensor.cpp
  FileWriter.cpp
  Import.cpp
  ImportSubgraph.cpp
  ImportTensor.cpp
  InterfaceMetadata.cpp
  Metadata.cpp
  ModelFile.cpp
  OperatorCode.cpp
  Options.cpp
  Reflection.cpp
  RuntimeVersion.cpp
  Signatures.cpp
  SourceFile.cpp
  Sparsity.cpp
  TensorInfo.cpp
  Validate.cpp
  LINK LitefitDialect flatbuffers::flatbuffers)

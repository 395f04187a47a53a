litefit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Simplify)

add_litefit_library(Simplify
  CallGraph.cpp
  Calls.cpp
  CancelTransposes.cpp
  CustomOps.cpp
  DeadCode.cpp
  Editing.cpp
  FlattenVolumes.cpp
  FoldConstants.cpp
  Folding.cpp
  FreezeInputs.cpp
  FuseActivations.cpp
  FuseLayers.cpp
  FusePadding.cpp
  GuardInPlaceOps.cpp
  IntegerForms.cpp
  Layouts.cpp
  Loops.cpp
  MergeDuplicates.cpp
  MergeTransposes.cpp
  ModelFacts.cpp
  Optimize.cpp
  OptimizeFunctionalOps.cpp
  Outputs.cpp
  Pipeline.cpp
  ShortenChains.cpp
  ShrinkMasks.cpp
  LINK LitefitDialect LitefitInterpreter)

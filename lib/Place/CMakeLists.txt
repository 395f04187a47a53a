add_subdirectory(Search)

litefit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Place)

add_litefit_library(Place
  Accesses.cpp
  Alternatives.cpp
  Annotations.cpp
  ApplyRewrites.cpp
  Arena.cpp
  ArenaPlanner.cpp
  ComputeCost.cpp
  EmitStripes.cpp
  FloatForm.cpp
  GetAlternativeSubgraph.cpp
  InlineComposites.cpp
  InlineSubgraphs.cpp
  Memory.cpp
  OfflinePlan.cpp
  OrderOps.cpp
  PickSubgraphs.cpp
  Pipeline.cpp
  PrintLimits.cpp
  ProblemBuilder.cpp
  RaiseTargetSubgraphs.cpp
  Rewrites/Arithmetic.cpp
  Rewrites/Constants.cpp
  Rewrites/Emitter.cpp
  Rewrites/FoldWidth.cpp
  Rewrites/Functions.cpp
  Rewrites/Layers.cpp
  Rewrites/Layout.cpp
  Rewrites/Legalize.cpp
  Rewrites/Moves.cpp
  Rewrites/Pooling.cpp
  RowModel.cpp
  Runs.cpp
  Split.cpp
  Stages.cpp
  TargetAnnotation.cpp
  Tile.cpp
  UnrollRecurrent.cpp
  VerifyPlacement.cpp
  LINK LitefitFlatbuffer LitefitPlaceSearch LitefitSimplify LitefitTargets)

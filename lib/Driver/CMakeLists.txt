litefit_tablegen(Pipeline/Passes.td Pipeline/Passes.h.inc
  -gen-pass-decls -name Pipeline)

add_litefit_library(Driver
  BundleOutput.cpp
  Calibrate.cpp
  Compare.cpp
  CompareText.cpp
  Compile.cpp
  ExportSamples.cpp
  Inspect.cpp
  Instrumentation.cpp
  Job.cpp
  Options.cpp
  OutputPaths.cpp
  Pipeline/AccuracyGate.cpp
  Pipeline/AppliedScheme.cpp
  Pipeline/ArenaBudget.cpp
  Pipeline/BlockForms.cpp
  Pipeline/Budgeting.cpp
  Pipeline/CompilePipeline.cpp
  Pipeline/FinishingPasses.cpp
  Pipeline/OldRuntime.cpp
  Pipeline/OtherBudgets.cpp
  Pipeline/Placing.cpp
  Pipeline/QuantizeLanguageModel.cpp
  Pipeline/QuantizeModel.cpp
  Pipeline/RecipePasses.cpp
  Pipeline/TargetLimits.cpp
  Placement.cpp
  Reports.cpp
  Stages.cpp
  LINK LitefitBudget LitefitCompare LitefitLanguage LitefitPlace LitefitRecipe
       LitefitReport LitefitTransformer)

add_litefit_library(Registration Registration.cpp LINK LitefitDriver)

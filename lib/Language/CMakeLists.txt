litefit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Language)

add_litefit_library(BlockRounding BlockRounding.cpp PanelSearch.cpp HOT NO_PCH
  LINK LitefitNumerics)

add_litefit_library(Language
  CalibrateOnText.cpp
  ChooseWeightBlocks.cpp
  FitLanguageWeights.cpp
  Generate.cpp
  InputScaling.cpp
  LanguageModel.cpp
  MeasureQuality.cpp
  Moments.cpp
  Quality.cpp
  QuantizeCaches.cpp
  RotateStream.cpp
  ShareFoldedWeights.cpp
  ShortenNames.cpp
  StageRunner.cpp
  Stages.cpp
  WeightLosses.cpp
  WeightUsers.cpp
  Windows.cpp
  VECTORIZE
  LINK LitefitAccuracy LitefitBlockRounding)

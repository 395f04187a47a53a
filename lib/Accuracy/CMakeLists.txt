litefit_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Accuracy)

add_litefit_library(Rounding Reconstruct/LearnedWeights.cpp Rounding.cpp HOT NO_PCH)
# Without this, a loop that takes square roots is not vectorized.
target_compile_options(LitefitRounding PRIVATE -fno-math-errno)
target_link_libraries(LitefitRounding PRIVATE Eigen3::Eigen)

add_litefit_library(Accuracy
  Accuracy.cpp
  ActivationCache.cpp
  AddHeadroom.cpp
  AlignPixelInputs.cpp
  Augmentation.cpp
  CentreChannels.cpp
  ClipRanges.cpp
  ConvertGlobalPools.cpp
  Diagnosis.cpp
  Edits.cpp
  EqualizeChannels.cpp
  FitWeights.cpp
  FitWeightsPass.cpp
  KeepIfBetter.cpp
  KeepUnroundableWide.cpp
  LayerFit.cpp
  LayerPatches.cpp
  MixedOutputs.cpp
  Passes.cpp
  RangeSearch.cpp
  Reconstruct/LearnedBlock.cpp
  Reconstruct/Gradients.cpp
  Reconstruct/Reconstruct.cpp
  Saturation.cpp
  ScaleBoundaries.cpp
  ScaleGates.cpp
  Sensitivity.cpp
  WidenSmallLayers.cpp
  VECTORIZE
  LINK LitefitCalibrate LitefitQuantize LitefitRounding)

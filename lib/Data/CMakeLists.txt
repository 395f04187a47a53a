add_litefit_library(Data
  Array.cpp
  Conversion.cpp
  Csv.cpp
  Dataset.cpp
  Image.cpp
  Labels.cpp
  Matching.cpp
  Npz.cpp
  Resize.cpp
  Runs.cpp
  Sources.cpp
  Zip.cpp
  HOT NO_PCH
  LINK LitefitSupport PkgConfig::SampleFormats)

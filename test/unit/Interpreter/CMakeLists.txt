add_litefit_unittest(Numerics
  VectorTest.cpp
  WindowTest.cpp
  NO_PCH
  LINK LitefitNumerics)

add_litefit_unittest(Interpreter InterpreterTest.cpp LINK LitefitInterpreter)

// RUN: rm -rf %t && split-file %s %t
// RUN: not litefit-opt %t/type.mlir -o %t/out.tflite 2>&1 | FileCheck %s --check-prefix=TYPE
// RUN: not litefit-opt %t/entry.mlir -o %t/out.tflite 2>&1 | FileCheck %s --check-prefix=ENTRY
// RUN: not litefit-opt %t/scales.mlir -o %t/out.tflite 2>&1 | FileCheck %s --check-prefix=SCALES
// RUN: not test -e %t/out.tflite

//--- type.mlir
// TYPE: tensor 'x': the format has no type for tensor<2xi7>
func.func @main(%x: tensor<2xi7> loc("x")) {
  return
}

//--- entry.mlir
// ENTRY: no public function
func.func private @main() {
  return
}

//--- scales.mlir
// SCALES: tensor 'x': its scales don't fit its shape
func.func @main(%x: tensor<3x!quant.uniform<i8:f32:0, {1.0, 2.0}>> loc("x")) {
  return
}

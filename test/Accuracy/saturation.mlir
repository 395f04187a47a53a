// RUN: litefit-opt %s --tfl-choose-precision --tfl-clamp-masks --tfl-propagate-saturation \
// RUN:   | FileCheck %s

!v = tensor<4xf32>

// The bound of LOGISTIC passes back through a product with a constant.
// CHECK-LABEL: @through_product
// CHECK-SAME: tfl.range = array<f32: -3.{{[0-9]+}}e+00, 3.{{[0-9]+}}e+00>
func.func @through_product(%x: !v {tfl.range = array<f32: -50.0, 50.0>}) -> !v {
  %two = tfl.const dense<2.0> : !v
  %0 = tfl.mul %x, %two {tfl.range = array<f32: -100.0, 100.0>} : (!v, !v) -> !v
  %1 = tfl.logistic %0 {tfl.range = array<f32: 0.0, 1.0>} : (!v) -> !v
  return %1 : !v
}

// CHECK-LABEL: @another_reader
// CHECK-SAME: tfl.range = array<f32: -5.000000e+01, 5.000000e+01>
func.func @another_reader(%x: !v {tfl.range = array<f32: -50.0, 50.0>}) -> (!v, !v) {
  %0 = tfl.tanh %x {tfl.range = array<f32: -1.0, 1.0>} : (!v) -> !v
  %1 = tfl.abs %x {tfl.range = array<f32: 0.0, 50.0>} : (!v) -> !v
  return %0, %1 : !v, !v
}

// CHECK-LABEL: @constant_mask
// CHECK: tfl.const dense<[0.000000e+00, 0.000000e+00, -7.3{{[0-9]+}}, -7.3{{[0-9]+}}]>
// CHECK: tfl.add {{.*}} tfl.range = array<f32: -5.3{{[0-9]+}}, 2.000000e+00>
func.func @constant_mask(%x: !v {tfl.range = array<f32: -2.0, 2.0>}) -> !v {
  %mask = tfl.const dense<[0.0, 0.0, -1.0e9, -1.0e9]> : !v
  %0 = tfl.add %x, %mask {tfl.lowest_peak = 0.0 : f32, tfl.range = array<f32: -1.0e9, 2.0>}
      : (!v, !v) -> !v
  %1 = tfl.softmax %0 {beta = 1.0 : f32, tfl.range = array<f32: 0.0, 1.0>} : (!v) -> !v
  return %1 : !v
}

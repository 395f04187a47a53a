// RUN: litefit-opt %s --tfl-choose-precision --tfl-quantize-activations --tfl-quantize-weights \
// RUN:   --tfl-verify-runtime | FileCheck %s
// RUN: litefit-opt %s --tfl-choose-precision=scheme=int16x8 --tfl-quantize-activations \
// RUN:   --tfl-quantize-weights=wide-bias --tfl-verify-runtime | FileCheck %s --check-prefix=WIDE

!row = tensor<1x2xf32>

// CHECK-LABEL: @shared
// CHECK: %[[W:.*]] = tfl.const dense<{{\[\[}}127, -64], [32, 127]]> {{.*}}<i8<-127:127>:f32:0, {1.000000e+00,2.000000e+00}>
// CHECK: %[[A:.*]] = tfl.const dense<[8, 4]> {{.*}}<i32:f32:0, {1.000000e+00,2.000000e+00}>
// CHECK: tfl.fully_connected %{{.*}}, %[[W]], %[[A]]
// CHECK: %[[B:.*]] = tfl.const dense<[4, 2]> {{.*}}<i32:f32:0, {2.000000e+00,4.000000e+00}>
// CHECK: tfl.fully_connected %{{.*}}, %[[W]], %[[B]]
// WIDE-LABEL: @shared
// WIDE: tensor<2xi64> {tfl.quantization = {scale = array<f32:
func.func @shared(%x: !row {tfl.range = array<f32: 0.0, 255.0>},
                  %y: !row {tfl.range = array<f32: 0.0, 510.0>}) -> (!row, !row) {
  %w = tfl.const dense<[[127.0, -64.0], [64.0, 254.0]]> : tensor<2x2xf32>
  %b = tfl.const dense<8.0> : tensor<2xf32>
  %0 = tfl.fully_connected %x, %w, %b {tfl.range = array<f32: 0.0, 9000.0>} : (!row, tensor<2x2xf32>, tensor<2xf32>) -> !row
  %1 = tfl.fully_connected %y, %w, %b {tfl.range = array<f32: 0.0, 9000.0>} : (!row, tensor<2x2xf32>, tensor<2xf32>) -> !row
  return %0, %1 : !row, !row
}

// The second filter is almost zero, so its scale grows until the bias is 2^30.
// CHECK-LABEL: @bias_overflow
// CHECK: tfl.const dense<[0, 1073741824]>
func.func @bias_overflow(%x: !row {tfl.range = array<f32: 0.0, 255.0>}) -> !row {
  %w = tfl.const dense<[[1.0, 1.0], [1.0e-9, 0.0]]> : tensor<2x2xf32>
  %b = tfl.const dense<[0.0, 4.0]> : tensor<2xf32>
  %0 = tfl.fully_connected %x, %w, %b {tfl.range = array<f32: 0.0, 510.0>} : (!row, tensor<2x2xf32>, tensor<2xf32>) -> !row
  return %0 : !row
}

// CHECK-LABEL: @weights_only
// CHECK: %[[W:.*]] = tfl.const {{.*}} : tensor<2xi8> -> tensor<2x2x!quant.uniform<i4<-7:7>:f32:0, {1.000000e+00,2.000000e+00}>>
// CHECK: %[[FLOATS:.*]] = tfl.dequantize %[[W]]
// CHECK: tfl.fully_connected %arg0, %[[FLOATS]]
func.func @weights_only(%x: !row) -> !row {
  %w = tfl.const dense<[[7.0, -1.0], [4.0, 14.0]]> : tensor<2x2xf32>
  %none = tfl.no_value
  %0 = tfl.fully_connected %x, %w, %none {
    tfl.precision = #tfl.precision<activations = float32, weights = int4>
  } : (!row, tensor<2x2xf32>, none) -> !row
  return %0 : !row
}

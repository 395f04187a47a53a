// RUN: litefit-opt %s --tfl-fold-constants | FileCheck %s --check-prefixes=CHECK,KEEP
// RUN: litefit-opt %s --tfl-fold-constants=will-quantize | FileCheck %s --check-prefixes=CHECK,WIDEN

// CHECK-LABEL: func @half
// KEEP:          tfl.dequantize
// WIDEN-NEXT:    tfl.const dense<[5.000000e-01, -2.000000e+00]> : tensor<2xf32>
// WIDEN-NEXT:    return
func.func @half() -> tensor<2xf32> {
  %0 = tfl.const dense<[0.5, -2.0]> : tensor<2xf16>
  %1 = tfl.dequantize %0 : (tensor<2xf16>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}

// Trained parameters follow their axis through a transpose.
// CHECK-LABEL: func @trained
// KEEP:          tfl.dequantize
// WIDEN-NEXT:    {{\[\[}}5.000000e-01, 6.000000e+00], [1.000000e+00, 8.000000e+00]]> {{.*}}tfl.pinned = !quant.uniform<i8:f32:1, {5.000000e-01,2.000000e+00}>
!weights = tensor<2x2x!quant.uniform<i8:f32:0, {0.5, 2.0}>>
func.func @trained() -> tensor<2x2xf32> {
  %0 = tfl.const dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> -> !weights
  %1 = tfl.dequantize %0 : (!weights) -> tensor<2x2xf32>
  %order = tfl.const dense<[1, 0]> : tensor<2xi32>
  %2 = tfl.transpose %1, %order : (tensor<2x2xf32>, tensor<2xi32>) -> tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: func @hybrid
// KEEP:          tfl.fully_connected {{.*}}!quant.uniform
// WIDEN:         tfl.const {{.*}} tensor<2x2xf32> {tfl.pinned = !quant.uniform<i8:f32:0
func.func @hybrid(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %0 = tfl.const dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> -> !weights
  %none = tfl.no_value
  %1 = tfl.fully_connected %x, %0, %none : (tensor<1x2xf32>, !weights, none) -> tensor<1x2xf32>
  return %1 : tensor<1x2xf32>
}

// CHECK-LABEL: func @fake_quant
// KEEP-NEXT:     tfl.fake_quant
// WIDEN-NEXT:    tfl.quantize %arg0 {{.*}}!quant.uniform<i8:f32, 2.000000e+00:-128>
// WIDEN-NEXT:    tfl.dequantize
func.func @fake_quant(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tfl.fake_quant %x {min = 0.0 : f32, max = 510.0 : f32, num_bits = 8 : i32} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func @too_large
// CHECK:         tfl.fill
func.func @too_large() -> tensor<1000x1000xf32> {
  %shape = tfl.const dense<1000> : tensor<2xi32>
  %one = tfl.const dense<1.0> : tensor<f32>
  %0 = tfl.fill %shape, %one : (tensor<2xi32>, tensor<f32>) -> tensor<1000x1000xf32>
  return %0 : tensor<1000x1000xf32>
}

// An op that can't be computed is left for the runtime to refuse.
// CHECK-LABEL: func @out_of_range
// CHECK:         tfl.gather
func.func @out_of_range() -> tensor<i32> {
  %table = tfl.const dense<[1, 2]> : tensor<2xi32>
  %index = tfl.const dense<7> : tensor<i32>
  %0 = tfl.gather %table, %index : (tensor<2xi32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

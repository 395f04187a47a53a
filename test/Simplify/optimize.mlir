// RUN: litefit-opt %s --tfl-optimize | FileCheck %s --check-prefixes=CHECK,KEEP
// RUN: litefit-opt %s --tfl-optimize=will-quantize | FileCheck %s --check-prefixes=CHECK,QUANTIZE

!row = tensor<1x2xf32>
!square = tensor<2x2xf32>

// CHECK-LABEL: func @after_layer
// CHECK-DAG:     %[[W:.*]] = tfl.const dense<{{\[\[}}2.000000e+00, 4.000000e+00], [-3.000000e+00, -4.000000e+00]]>
// CHECK-DAG:     %[[B:.*]] = tfl.const dense<[2.000000e+00, -1.000000e+00]>
// CHECK:         %[[Y:.*]] = tfl.fully_connected %arg0, %[[W]], %[[B]] {fused_activation_function = "RELU6"}
// CHECK-NEXT:    return %[[Y]]
func.func @after_layer(%x: !row) -> !row {
  %w = tfl.const dense<[[1.0, 2.0], [3.0, 4.0]]> : !square
  %c = tfl.const dense<[2.0, -1.0]> : tensor<2xf32>
  %none = tfl.no_value
  %0 = tfl.fully_connected %x, %w, %none : (!row, !square, none) -> !row
  %1 = tfl.mul %0, %c : (!row, tensor<2xf32>) -> !row
  %2 = tfl.add %1, %c {fused_activation_function = "RELU"} : (!row, tensor<2xf32>) -> !row
  %3 = tfl.relu6 %2 : (!row) -> !row
  return %3 : !row
}

// CHECK-LABEL: func @uneven_scale_before_layer
// KEEP-NOT:      tfl.mul
// QUANTIZE:      tfl.mul
// CHECK:         tfl.fully_connected
func.func @uneven_scale_before_layer(%x: !row) -> !row {
  %w = tfl.const dense<1.0> : !square
  %c = tfl.const dense<[100.0, 1.0]> : tensor<2xf32>
  %none = tfl.no_value
  %0 = tfl.mul %x, %c : (!row, tensor<2xf32>) -> !row
  %1 = tfl.fully_connected %0, %w, %none : (!row, !square, none) -> !row
  return %1 : !row
}

// CHECK-LABEL: func @trained_weights
// CHECK:         tfl.mul
func.func @trained_weights(%x: !row) -> !row {
  %w = tfl.const dense<1.0> : !square {tfl.pinned = !quant.uniform<i8:f32, 0.5>}
  %c = tfl.const dense<0.3> : tensor<f32>
  %none = tfl.no_value
  %0 = tfl.fully_connected %x, %w, %none : (!row, !square, none) -> !row
  %1 = tfl.mul %0, %c : (!row, tensor<f32>) -> !row
  return %1 : !row
}

// The RELU also changes the scale.
// CHECK-LABEL: func @quantized
// CHECK:         tfl.relu
!coarse = tensor<2x!quant.uniform<i8:f32, 0.5>>
!fine = tensor<2x!quant.uniform<i8:f32, 0.25:-128>>
func.func @quantized(%x: !coarse) -> !fine {
  %0 = tfl.add %x, %x : (!coarse, !coarse) -> !coarse
  %1 = tfl.relu %0 : (!coarse) -> !fine
  return %1 : !fine
}

// Equal types are not equal shapes.
// CHECK-LABEL: func @dynamic
// CHECK:         tfl.reshape
// CHECK:         tfl.add
func.func @dynamic(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %shape = tfl.const dense<[-1, 1]> : tensor<2xi32>
  %zeros = tfl.const dense<0.0> : tensor<3xf32>
  %0 = tfl.reshape %x, %shape : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %1 = tfl.add %0, %zeros : (tensor<?x?xf32>, tensor<3xf32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: func @no_reciprocal
// CHECK:         tfl.div
func.func @no_reciprocal(%x: !row) -> !row {
  %c = tfl.const dense<[1.0, 1.0e-42]> : tensor<2xf32>
  %0 = tfl.div %x, %c : (!row, tensor<2xf32>) -> !row
  return %0 : !row
}

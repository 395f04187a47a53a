// RUN: litefit-opt %s -o %t.tflite
// RUN: litefit-opt %t.tflite | FileCheck %s

!q = tensor<1x2x!quant.uniform<i8:f32, 0.5:-3>>
!w = tensor<2x2x!quant.uniform<i8:f32:0, {0.25, 2.0}>>

// The public function becomes subgraph 0, wherever it stands.
func.func private @branch(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// CHECK-LABEL: func.func @main
// CHECK-SAME: tensor<1x2x!quant.uniform<i8:f32, 5.000000e-01:-3>>
// CHECK: tfl.const {{.*}} -> tensor<2x2x!quant.uniform<i8:f32:0, {2.500000e-01,2.000000e+00}>>
// CHECK: tfl.no_value
// CHECK: tfl.fully_connected {{.*}}fused_activation_function = "RELU6"
// CHECK: tfl.if {{.*}}else_subgraph = @branch, then_subgraph = @branch
// CHECK-LABEL: func.func private @branch
// CHECK-SAME: tensor<?xf32>
func.func @main(%x: !q, %c: tensor<i1>, %v: tensor<?xf32>) -> (!q, tensor<?xf32>) {
  %w = tfl.const dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> -> !w
  %none = tfl.no_value
  %y = tfl.fully_connected %x, %w, %none {fused_activation_function = "RELU6"} : (!q, !w, none) -> !q
  %z = tfl.if %c, %v {then_subgraph = @branch, else_subgraph = @branch}
      : (tensor<i1>, tensor<?xf32>) -> tensor<?xf32>
  return %y, %z : !q, tensor<?xf32>
}

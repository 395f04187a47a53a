// RUN: litefit-opt %s | litefit-opt | FileCheck %s

// CHECK-LABEL: @constants
func.func @constants() -> tensor<2x!quant.uniform<i8:f32, 0.5:3>> {
  // CHECK: tfl.const dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
  %0 = tfl.const dense<[1.0, 2.0]> : tensor<2xf32>
  // CHECK: tfl.const dense<[1, 2]> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 5.000000e-01:3>>
  %1 = tfl.const dense<[1, 2]> : tensor<2xi8> -> tensor<2x!quant.uniform<i8:f32, 0.5:3>>
  return %1 : tensor<2x!quant.uniform<i8:f32, 0.5:3>>
}

// CHECK-LABEL: @options
func.func @options(%x: tensor<1x4xf32>, %w: tensor<2x4xf32>) -> tensor<1x2xf32> {
  // CHECK: %[[NONE:.*]] = tfl.no_value
  %none = tfl.no_value
  // CHECK: tfl.fully_connected %arg0, %arg1, %[[NONE]] {fused_activation_function = "RELU", tfl.precision = #tfl.precision<activations = float32, weights = int4, block_size = 32>}
  %0 = tfl.fully_connected %x, %w, %none {
    fused_activation_function = "RELU",
    tfl.precision = #tfl.precision<activations = float32, weights = int4, block_size = 32>
  } : (tensor<1x4xf32>, tensor<2x4xf32>, none) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}

// CHECK-LABEL: @state
func.func @state(%x: tensor<4xf32>) {
  // CHECK: tfl.var_handle {shared_name = "v"} : () -> tensor<!tfl.resource>
  %handle = tfl.var_handle {shared_name = "v"} : () -> tensor<!tfl.resource>
  // CHECK: tfl.assign_variable %{{.*}}, %arg0 : (tensor<!tfl.resource>, tensor<4xf32>) -> ()
  tfl.assign_variable %handle, %x : (tensor<!tfl.resource>, tensor<4xf32>) -> ()
  return
}

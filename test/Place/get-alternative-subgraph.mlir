// RUN: litefit-opt %s --split-input-file --verify-diagnostics --tfl-get-alternative-subgraph=device-specs=%S/Inputs/npu.toml | FileCheck %s
// RUN: not litefit-opt %s --split-input-file --tfl-get-alternative-subgraph 2>&1 | FileCheck %s --check-prefix=NONE

// NONE: there are no devices to make alternatives for

!q = tensor<1x2x!quant.uniform<i8:f32, 0.5:1>>
!positive = tensor<1x2x!quant.uniform<i8:f32, 0.5:-128>>
!w = tensor<2x2x!quant.uniform<i8:f32, 0.25>>
!b = tensor<2x!quant.uniform<i32:f32, 0.125>>

// CHECK: func.func private @func_0_CPU_QUANTIZED_INT8
// CHECK: func.func private @func_0_MY_NPU_QUANTIZED_INT8
// CHECK: tfl.fully_connected {{.*}}tac.device = "MY_NPU", tac.inference_type = "QUANTIZED_INT8"

// The boundary and the weights stay int8. The range implied a RELU.
// CHECK: func.func private @func_0_MY_NPU_FLOAT(%arg0: tensor<1x2x!quant{{.*}}) -> tensor<1x2x!quant{{.*}} attributes {tac.device = "MY_NPU", tac.inference_type = "FLOAT", tac.interface_name = "func_0"}
// CHECK-NEXT: %[[W:.*]] = tfl.const dense<3> : tensor<2x2xi8>
// CHECK-NEXT: %[[X:.*]] = tfl.dequantize %arg0
// CHECK-NEXT: %[[REAL_W:.*]] = tfl.dequantize %[[W]]
// CHECK-NEXT: %[[B:.*]] = tfl.const dense<1.000000e+00> {{.*}}tensor<2xf32>
// CHECK-NEXT: %[[Y:.*]] = tfl.fully_connected %[[X]], %[[REAL_W]], %[[B]] {fused_activation_function = "RELU", tac.device = "MY_NPU", tac.inference_type = "FLOAT"
// CHECK-NEXT: %[[Z:.*]] = tfl.add %[[Y]], %[[X]]
// CHECK-NEXT: tfl.quantize %[[Z]]
// CHECK-NEXT: return
// CHECK: func.func private @func_0_CPU_FLOAT
// CHECK-NOT: func.func
func.func private @func_0_CPU_QUANTIZED_INT8(%x: !q) -> !q attributes {
    tac.device = "CPU", tac.inference_type = "QUANTIZED_INT8", tac.interface_name = "func_0"} {
  %w = tfl.const dense<3> : tensor<2x2xi8> -> !w
  %b = tfl.const dense<8> : tensor<2xi32> -> !b
  %0 = tfl.fully_connected %x, %w, %b : (!q, !w, !b) -> !positive
  %1 = tfl.add %0, %x : (!positive, !q) -> !q
  return %1 : !q
}

// CHECK: {{^// -+$}}
// -----

!f = tensor<4xf32>

// The original is rewritten, and the CPU's clone is not.
// CHECK: @func_0_MY_NPU_FLOAT
// CHECK: tfl.mul {{.*}}tac.device = "MY_NPU"
// CHECK: tfl.add
func.func private @func_0_MY_NPU_FLOAT(%x: !f, %y: !f) -> !f attributes {
    tac.device = "MY_NPU", tac.inference_type = "FLOAT", tac.interface_name = "func_0"} {
  %0 = tfl.sub %x, %y {tac.device = "MY_NPU", tac.inference_type = "FLOAT"} : (!f, !f) -> !f
  return %0 : !f
}

// CHECK: @func_1_CPU_FLOAT
func.func private @func_1_CPU_FLOAT(%x: !f) -> !f attributes {
    tac.device = "CPU", tac.inference_type = "FLOAT", tac.interface_name = "func_1"} {
  %0 = tfl.sin %x : (!f) -> !f
  return %0 : !f
}
// CHECK: @func_0_CPU_FLOAT
// CHECK-NEXT: tfl.sub
// CHECK-NOT: @func_1_MY_NPU_FLOAT

// -----

// expected-error @below {{function 'f' has no tac.inference_type}}
func.func private @f() attributes {tac.device = "CPU", tac.interface_name = "func_0"} {
  return
}

// -----

func.func @never_annotated(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{SIN has no tac.device}}
  %0 = tfl.sin %x : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

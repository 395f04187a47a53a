// RUN: litefit-opt %s --split-input-file --verify-diagnostics --tfl-compute-cost=device-specs=%S/Inputs/npu.toml | FileCheck %s

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
!r = tensor<4x!quant.uniform<i8:f32, 0.25>>

// CHECK: @sum({{.*}}tac.cost = 1.001000e+03 : f32
func.func private @sum(%x: !f) -> !f attributes {tac.device = "MY_NPU", tac.interface_name = "a"} {
  %c = tfl.const dense<1.0> : !f
  %0 = tfl.add %x, %c : (!f, !f) -> !f
  %1 = tfl.tanh %0 : (!f) -> !f
  return %1 : !f
}

// CHECK: @boundary({{.*}}tac.cost = 1.000000e+02 : f32
func.func private @boundary(%x: !q) -> !q attributes {tac.device = "CPU", tac.interface_name = "b"} {
  %0 = tfl.dequantize %x : (!q) -> !f
  %1 = tfl.tanh %0 : (!f) -> !f
  %2 = tfl.quantize %1 : (!f) -> !q
  return %2 : !q
}

// CHECK: @requantize({{.*}}tac.cost = 1.300000e+02 : f32
func.func private @requantize(%x: !q) -> !r attributes {tac.device = "CPU", tac.interface_name = "c"} {
  %0 = tfl.add %x, %x : (!q, !q) -> !q
  %1 = tfl.quantize %0 : (!q) -> !r
  return %1 : !r
}

// CHECK: @no_interface() {
func.func @no_interface() {
  return
}

// -----

// expected-error @below {{function 'f' has no tac.device}}
func.func private @f() attributes {tac.interface_name = "a"} {
  return
}

// DEFINE: %{prepare} = litefit-opt %s --split-input-file \
// DEFINE:   --tfl-target-annotation=device-specs=%S/Inputs/npu.toml --tfl-raise-target-subgraphs \
// DEFINE:   --tfl-get-alternative-subgraph=device-specs=%S/Inputs/npu.toml --tfl-compute-cost
// RUN: %{prepare} --tfl-pick-subgraphs | FileCheck %s --check-prefixes=CHECK,FREE,MIXED
// RUN: %{prepare} --tfl-pick-subgraphs=one-file | FileCheck %s --check-prefixes=CHECK,WHOLE,MIXED
// RUN: %{prepare} --tfl-pick-subgraphs=integer-only | FileCheck %s --check-prefixes=CHECK,FREE,INTEGER

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.00390625:-128>>

// A slow op leaves the device, unless the device's partitioner decides.
// CHECK-LABEL: func.func @slow_op
// CHECK-NEXT: call @func_0_MY_NPU_FLOAT
// FREE-NEXT: call @func_1_CPU_FLOAT({{.*}}tac.device = "CPU"
// WHOLE-NEXT: call @func_1_MY_NPU_FLOAT
func.func @slow_op(%x: !f) -> !f {
  %0 = tfl.add %x, %x : (!f, !f) -> !f
  %1 = tfl.tanh %0 : (!f) -> !f
  return %1 : !f
}

// The device takes one partition. A rewrite makes the second the better one.
// CHECK-LABEL: func.func @one_partition
// CHECK-NEXT: call @func_2_CPU_FLOAT
// CHECK-NEXT: call @func_3_CPU_FLOAT
// CHECK-NEXT: call @func_4_MY_NPU_FLOAT
// CHECK-NEXT: call @func_5_MY_NPU_FLOAT
func.func @one_partition(%x: !f) -> !f {
  %0 = tfl.add %x, %x : (!f, !f) -> !f
  %1 = tfl.sin %0 : (!f) -> !f
  %2 = tfl.sub %1, %x : (!f, !f) -> !f
  %3 = tfl.mul %2, %2 : (!f, !f) -> !f
  return %3 : !f
}

// Float saves 50 for each op, and the two conversions cost 60.
// CHECK-LABEL: func.func @lone
// CHECK-NEXT: call @func_6_CPU_QUANTIZED_INT8
func.func @lone(%x: !q) -> !q {
  %0 = tfl.logistic %x : (!q) -> !q
  return %0 : !q
}

// CHECK-LABEL: func.func @pair
// MIXED-NEXT: call @func_7_CPU_FLOAT
// MIXED-NEXT: call @func_8_CPU_FLOAT
// INTEGER-NEXT: call @func_7_CPU_QUANTIZED_INT8
// INTEGER-NEXT: call @func_8_CPU_QUANTIZED_INT8
func.func @pair(%x: !q) -> !q {
  %0 = tfl.logistic %x : (!q) -> !q
  %1 = tfl.logistic %0 : (!q) -> !q
  return %1 : !q
}

// CHECK-LABEL: func.func @pinned
// CHECK-NEXT: call @func_9_CPU_FLOAT
func.func @pinned(%x: !f) -> !f {
  %0 = tfl.add %x, %x {tac.device = "cpu"} : (!f, !f) -> !f
  return %0 : !f
}

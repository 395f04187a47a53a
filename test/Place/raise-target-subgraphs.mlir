// RUN: litefit-opt %s --tfl-target-annotation=device-specs=gpu --tfl-raise-target-subgraphs | FileCheck %s
// RUN: litefit-opt %s --tfl-target-annotation=device-specs=gpu --tfl-raise-target-subgraphs=max-clusters=1 2>%t | FileCheck %s --check-prefix=COARSE
// RUN: FileCheck %s --check-prefix=REMARK < %t
// RUN: not litefit-opt %s --tfl-raise-target-subgraphs 2>&1 | FileCheck %s --check-prefix=MISSING

// REMARK: placement is approximate: the model has more than 1 ops
// MISSING: ADD has no tac.device; run --tfl-target-annotation first

!f = tensor<1x4xf32>
!handle = tensor<!tfl.resource>

// The last op can't join the first two: the op between would close a cycle.
// CHECK-LABEL: @main
// CHECK-NEXT: call @func_1_GPU_FLOAT(%arg0) {tac.device = "GPU", tac.inference_type = "FLOAT", tac.interface_name = "func_1"}
// CHECK-NEXT: call @func_2_GPU_FLOAT
// CHECK-NEXT: call @func_3_CPU_FLOAT
// CHECK-NEXT: call @func_4_GPU_FLOAT
// COARSE-LABEL: @main
// COARSE-NEXT: %[[A:.*]]:2 = call @func_1_GPU_FLOAT(%arg0)
// COARSE-NEXT: %[[B:.*]] = call @func_2_CPU_FLOAT(%[[A]]#1)
// COARSE-NEXT: call @func_3_GPU_FLOAT(%[[A]]#0, %[[B]])
func.func @main(%x: !f) -> !f {
  %c = tfl.const dense<1.0> : !f
  %0 = tfl.add %x, %c : (!f, !f) -> !f
  %1 = tfl.mul %0, %c : (!f, !f) -> !f
  %2 = tfl.l2_normalization %1 : (!f) -> !f
  %3 = tfl.add %0, %2 : (!f, !f) -> !f
  return %3 : !f
}

// This name is taken, and effects keep their order.
// CHECK-LABEL: @func_0_CPU_FLOAT
// CHECK-NEXT: call @func_5_CPU_FLOAT()
// CHECK-NEXT: call @func_6_CPU_FLOAT
// CHECK-NEXT: call @func_7_CPU_FLOAT
func.func @func_0_CPU_FLOAT(%x: !f) -> !f {
  %handle = tfl.var_handle {shared_name = "v"} : () -> !handle
  %old = tfl.read_variable %handle : (!handle) -> !f
  tfl.assign_variable %handle, %x : (!handle, !f) -> ()
  return %old : !f
}

// CHECK: func.func private @func_1_GPU_FLOAT({{.*}} attributes {tac.device = "GPU", tac.inference_type = "FLOAT", tac.interface_name = "func_1"}
// CHECK-NEXT: tfl.const
// CHECK-NEXT: tfl.add
// CHECK: @func_2_GPU_FLOAT
// CHECK-NEXT: tfl.const
// CHECK: @func_6_CPU_FLOAT
// CHECK-NEXT: tfl.read_variable
// CHECK: @func_7_CPU_FLOAT
// CHECK-NEXT: tfl.assign_variable

// RUN: litefit-opt %s --tfl-target-annotation=device-specs=xnnpack --tfl-order-ops | FileCheck %s --check-prefix=DELEGATE
// RUN: litefit-opt %s --tfl-order-ops=device-specs=tflite-micro | FileCheck %s --check-prefix=MICRO

!f = tensor<4xf32>
!big = tensor<4000xf32>

// With the delegate first, there would be two partitions.
// DELEGATE-LABEL: @cpu_first
// DELEGATE-NEXT: tfl.sign
// DELEGATE-NEXT: tfl.tanh
// DELEGATE-NEXT: tfl.add
func.func @cpu_first(%x: !f) -> !f {
  %0 = tfl.tanh %x : (!f) -> !f
  %1 = tfl.sign %x : (!f) -> !f
  %2 = tfl.add %0, %1 : (!f, !f) -> !f
  return %2 : !f
}

// MICRO-LABEL: @one_branch_at_a_time
// MICRO: tfl.tile
// MICRO-NEXT: tfl.sum
// MICRO-NEXT: tfl.tile
// MICRO-NEXT: tfl.sum
func.func @one_branch_at_a_time(%x: !f, %y: !f) -> (tensor<f32>, tensor<f32>) {
  %times = tfl.const dense<1000> : tensor<1xi32>
  %axis = tfl.const dense<0> : tensor<1xi32>
  %0 = tfl.tile %x, %times : (!f, tensor<1xi32>) -> !big
  %1 = tfl.tile %y, %times : (!f, tensor<1xi32>) -> !big
  %2 = tfl.sum %0, %axis : (!big, tensor<1xi32>) -> tensor<f32>
  %3 = tfl.sum %1, %axis : (!big, tensor<1xi32>) -> tensor<f32>
  return %2, %3 : tensor<f32>, tensor<f32>
}

// Reading last would need less memory.
// MICRO-LABEL: @effects_keep_their_order
// MICRO: tfl.read_variable
// MICRO: tfl.assign_variable
func.func @effects_keep_their_order(%x: !big) -> !big {
  %handle = tfl.var_handle {shared_name = "v"} : () -> tensor<!tfl.resource>
  %old = tfl.read_variable %handle : (tensor<!tfl.resource>) -> !big
  tfl.assign_variable %handle, %x : (tensor<!tfl.resource>, !big) -> ()
  return %old : !big
}

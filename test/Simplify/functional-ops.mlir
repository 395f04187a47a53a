// RUN: litefit-opt %s --split-input-file --tfl-optimize-functional-ops | FileCheck %s

// A folded condition picks a branch, whose constant operand picks another. The
// shape follows through the caller.
// CHECK-LABEL: func @nested
// CHECK-SAME:    -> tensor<4xf32>
// CHECK-NEXT:    %[[SIN:.*]] = tfl.sin %arg0 : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT:    return %[[SIN]]
// CHECK-NOT:   private
func.func @nested(%x: tensor<4xf32>) -> tensor<*xf32> {
  %no = tfl.const dense<false> : tensor<1x1xi1>
  %yes = tfl.logical_not %no : (tensor<1x1xi1>) -> tensor<1x1xi1>
  %0 = tfl.if %yes, %no, %x {then_subgraph = @choose, else_subgraph = @choose} : (tensor<1x1xi1>, tensor<1x1xi1>, tensor<4xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func private @choose(%c: tensor<1x1xi1>, %x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = tfl.if %c, %x {then_subgraph = @same, else_subgraph = @sin} : (tensor<1x1xi1>, tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func private @same(%x: tensor<*xf32>) -> tensor<*xf32> {
  return %x : tensor<*xf32>
}
func.func private @sin(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = tfl.sin %x : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}

// -----

// A branch that gets sharper makes the result of its caller so.
// CHECK-LABEL: func.func @caller
// CHECK-SAME:    -> tensor<2xf32>
// CHECK:       func private @outer() -> tensor<2xf32>
func.func @caller(%c: tensor<i1>) -> tensor<?xf32> {
  %0 = tfl.if %c {then_subgraph = @outer, else_subgraph = @pair} : (tensor<i1>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func private @outer() -> tensor<?xf32> {
  %c = tfl.const dense<true> : tensor<i1>
  %0 = tfl.if %c {then_subgraph = @pair, else_subgraph = @pair} : (tensor<i1>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func private @pair() -> tensor<2xf32> {
  %0 = tfl.const dense<1.0> : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// CHECK-LABEL: func @effects
// CHECK-NEXT:    then_subgraph = @calls_custom
// CHECK-NEXT:    then_subgraph = @initializes
// CHECK-NEXT:    return
// CHECK-NOT:   private @reads
func.func @effects(%c: tensor<i1>) {
  tfl.if %c {then_subgraph = @reads, else_subgraph = @empty} : (tensor<i1>) -> ()
  tfl.if %c {then_subgraph = @calls_custom, else_subgraph = @empty} : (tensor<i1>) -> ()
  tfl.if %c {then_subgraph = @initializes, else_subgraph = @empty} : (tensor<i1>) -> ()
  return
}
func.func private @empty() {
  return
}
func.func private @reads() {
  %v = tfl.var_handle {shared_name = "v"} : () -> tensor<!tfl.resource>
  %0 = tfl.read_variable %v : (tensor<!tfl.resource>) -> tensor<f32>
  return
}
func.func private @initializes() {
  tfl.call_once {init_subgraph = @empty} : () -> ()
  return
}
func.func private @calls_custom() {
  tfl.stablehlo_composite {name = "wrapper", decomposition_subgraph = @custom} : () -> ()
  return
}
func.func private @custom() {
  tfl.opaque {operator_name = "Print"} : () -> ()
  return
}

// -----

// An invariant constant moves in, and a counter that nothing reads goes.
// CHECK-LABEL: func @loop
// CHECK-NEXT:    tfl.while %arg0 {{.*}} : (tensor<f32>) -> tensor<f32>
// CHECK:       func private @below(%arg0: tensor<f32>)
// CHECK-NEXT:    tfl.const dense<9.0
// CHECK:       func private @double(%arg0: tensor<f32>)
// CHECK-NEXT:    tfl.add %arg0, %arg0
// CHECK-NEXT:    return
func.func @loop(%x: tensor<f32>) -> tensor<f32> {
  %one = tfl.const dense<1> : tensor<i32>
  %limit = tfl.const dense<9.0> : tensor<f32>
  %0:3 = tfl.while %one, %x, %limit {cond_subgraph = @below, body_subgraph = @double} : (tensor<i32>, tensor<f32>, tensor<f32>) -> (tensor<i32>, tensor<f32>, tensor<f32>)
  return %0#1 : tensor<f32>
}
func.func private @below(%i: tensor<i32>, %x: tensor<f32>, %limit: tensor<f32>) -> tensor<i1> {
  %0 = tfl.less %x, %limit : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @double(%i: tensor<i32>, %x: tensor<f32>, %limit: tensor<f32>) -> (tensor<i32>, tensor<f32>, tensor<f32>) {
  %0 = tfl.add %i, %i : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %1 = tfl.add %x, %x : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0, %1, %limit : tensor<i32>, tensor<f32>, tensor<f32>
}

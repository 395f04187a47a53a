// RUN: litefit-opt %s --verify-diagnostics --tfl-optimize-functional-ops=unroll | FileCheck %s

// CHECK-LABEL: func @counted
// CHECK-NEXT:    %[[W:.*]] = tfl.const dense<3.0
// CHECK-NEXT:    %[[A:.*]] = tfl.mul %arg0, %[[W]]
// CHECK-NEXT:    %[[B:.*]] = tfl.mul %[[A]], %[[W]]
// CHECK-NEXT:    return %[[B]]
!i = tensor<i32>
!x = tensor<f32>
func.func @counted(%x: !x) -> !x {
  %zero = tfl.const dense<0> : !i
  %0:2 = tfl.while %zero, %x {cond_subgraph = @twice, body_subgraph = @step} : (!i, !x) -> (!i, !x)
  return %0#1 : !x
}

// CHECK-LABEL: func @rolled
// CHECK-COUNT-6: tfl.while
func.func @rolled(%start: !i, %x: !x) -> !x {
  %zero = tfl.const dense<0> : !i
  %far = tfl.const dense<-5000> : !i
  // expected-warning @+1 {{WHILE is not unrolled: constants don't decide how often it runs}}
  %0:2 = tfl.while %start, %x {cond_subgraph = @twice, body_subgraph = @step} : (!i, !x) -> (!i, !x)
  // expected-warning @+1 {{it runs more than 4096 times}}
  %1:2 = tfl.while %far, %0#1 {cond_subgraph = @twice, body_subgraph = @step} : (!i, !x) -> (!i, !x)
  // expected-warning @+1 {{its condition has effects}}
  %2:2 = tfl.while %zero, %1#1 {cond_subgraph = @noisy, body_subgraph = @step} : (!i, !x) -> (!i, !x)
  // expected-warning @+1 {{would not share its state}}
  %3:2 = tfl.while %zero, %2#1 {cond_subgraph = @twice, body_subgraph = @random} : (!i, !x) -> (!i, !x)
  // expected-warning @+1 {{its values change type}}
  %4:2 = tfl.while %zero, %zero {cond_subgraph = @twice, body_subgraph = @step} : (!i, !i) -> (!i, !x)
  // expected-warning @+1 {{it runs more than 4096 times}}
  %5:2 = tfl.while %far, %4#1 {cond_subgraph = @twice, body_subgraph = @step} : (!i, !x) -> (!i, !x)
  return %3#1 : !x
}

func.func private @twice(%i: !i, %x: !x) -> tensor<i1> {
  %two = tfl.const dense<2> : !i
  %0 = tfl.less %i, %two : (!i, !i) -> tensor<i1>
  return %0 : tensor<i1>
}
func.func private @noisy(%i: !i, %x: !x) -> tensor<i1> {
  tfl.opaque {operator_name = "Print"} : () -> ()
  %0 = tfl.const dense<false> : tensor<i1>
  return %0 : tensor<i1>
}
func.func private @step(%i: !i, %x: !x) -> (!i, !x) {
  %one = tfl.const dense<1> : !i
  %w = tfl.const dense<3.0> : !x
  %0 = tfl.add %i, %one : (!i, !i) -> !i
  %1 = tfl.mul %x, %w : (!x, !x) -> !x
  return %0, %1 : !i, !x
}
func.func private @random(%i: !i, %x: !x) -> (!i, !x) {
  %one = tfl.const dense<1> : !i
  %0 = tfl.add %i, %one : (!i, !i) -> !i
  %1 = tfl.opaque {operator_name = "Random"} : () -> !x
  return %0, %1 : !i, !x
}

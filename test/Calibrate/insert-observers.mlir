// RUN: litefit-opt %s --quant-insert-custom-aggregation-ops | FileCheck %s
// RUN: litefit-opt %s --quant-insert-custom-aggregation-ops \
// RUN:   --quant-insert-custom-aggregation-ops | FileCheck %s

!v = tensor<2xf32>

// All users read through one observer; constants, integers and unused values get none.
// CHECK-LABEL: @main(%arg0
// CHECK-NEXT: %[[X:.*]] = tfl.custom_aggregator %arg0 {{.*}}"main/arg0"
// CHECK-NEXT: %[[C:.*]] = tfl.const
// CHECK-NEXT: %[[SUM:.*]] = tfl.add %[[X]], %[[C]]
// CHECK-NEXT: %[[SEEN:.*]] = tfl.custom_aggregator %[[SUM]] {{.*}}"main/op0:0"
// CHECK-NEXT: %[[PRODUCT:.*]] = tfl.mul %[[SEEN]], %[[X]]
// CHECK-NEXT: %[[RESULT:.*]] = tfl.custom_aggregator %[[PRODUCT]] {{.*}}"main/op1:0"
// CHECK-NEXT: return %[[RESULT]], %arg2
func.func @main(%x: !v, %unused: !v, %n: tensor<2xi32>) -> (!v, tensor<2xi32>) {
  %c = tfl.const dense<1.0> : !v
  %0 = tfl.add %x, %c : (!v, !v) -> !v
  %1 = tfl.mul %0, %x : (!v, !v) -> !v
  return %1, %n : !v, tensor<2xi32>
}

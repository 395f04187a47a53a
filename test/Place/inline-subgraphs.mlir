// RUN: litefit-opt %s --tfl-inline-subgraphs=device-specs=xnnpack | FileCheck %s

!f = tensor<4xf32>
!q = tensor<4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: @cancels
// CHECK-NEXT: %[[C:.*]] = tfl.const
// CHECK-NEXT: %[[REAL:.*]] = tfl.dequantize %[[C]] :
// CHECK-NEXT: %[[A:.*]] = tfl.add %arg0, %[[REAL]]
// CHECK-NEXT: %[[B:.*]] = tfl.add %[[A]], %[[REAL]]
// CHECK-NEXT: return %[[B]]
func.func @cancels(%x: !f) -> !f {
  %0 = tfl.quantize %x : (!f) -> !q
  %1 = call @in_float(%0) : (!q) -> !q
  %2 = call @in_float(%1) : (!q) -> !q
  %3 = tfl.dequantize %2 : (!q) -> !f
  return %3 : !f
}

// CHECK-LABEL: @shares
// CHECK: tfl.dequantize %arg0 {tac.device = "XNNPACK"
// CHECK-NOT: tfl.dequantize %arg0
func.func @shares(%x: !q) -> (!q, !q) {
  %0 = call @in_float(%x) : (!q) -> !q
  %1 = call @in_float(%x) : (!q) -> !q
  return %0, %1 : !q, !q
}

// CHECK-LABEL: @keeps_the_models_own_pair
// CHECK-NEXT: tfl.quantize
// CHECK-NEXT: tfl.dequantize
func.func @keeps_the_models_own_pair(%x: !f) -> !f {
  %0 = tfl.quantize %x : (!f) -> !q
  %1 = tfl.dequantize %0 : (!q) -> !f
  return %1 : !f
}

// CHECK-NOT: func.func
func.func private @in_float(%x: !q) -> !q attributes {tac.device = "XNNPACK", tac.interface_name = "a"} {
  %c = tfl.const dense<1> : tensor<4xi8> -> !q
  %real = tfl.dequantize %c : (!q) -> !f
  %0 = tfl.dequantize %x : (!q) -> !f
  %1 = tfl.add %0, %real {tac.device = "XNNPACK"} : (!f, !f) -> !f
  %2 = tfl.quantize %1 : (!f) -> !q
  return %2 : !q
}

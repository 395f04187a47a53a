// RUN: litefit-opt %s --tfl-cancel-transposes --tfl-optimize | FileCheck %s

!tall = tensor<?x3xf32>
!wide = tensor<3x?xf32>

// CHECK-LABEL: func @fork
// CHECK-NEXT:    %[[A:.*]] = tfl.logistic %arg0 : (tensor<?x3xf32>)
// CHECK-NEXT:    %[[B:.*]] = tfl.mul %arg0, %[[A]]
// CHECK-NEXT:    %[[C:.*]] = tfl.concatenation %[[B]], %arg0 {axis = 0 : i32}
// CHECK-NEXT:    return %[[C]]
func.func @fork(%x: !tall) -> !tall {
  %swap = tfl.const dense<[1, 0]> : tensor<2xi32>
  %0 = tfl.transpose %x, %swap : (!tall, tensor<2xi32>) -> !wide
  %1 = tfl.logistic %0 : (!wide) -> !wide
  %2 = tfl.mul %0, %1 : (!wide, !wide) -> !wide
  %3 = tfl.concatenation %2, %0 {axis = 1 : i32} : (!wide, !wide) -> !wide
  %4 = tfl.transpose %3, %swap : (!wide, tensor<2xi32>) -> !tall
  return %4 : !tall
}

// The other layout would need two transposes instead of one.
// CHECK-LABEL: func @no_gain
// CHECK:         tfl.transpose %arg0
// CHECK-NOT:     tfl.transpose
func.func @no_gain(%x: !tall, %y: !wide) -> !wide {
  %swap = tfl.const dense<[1, 0]> : tensor<2xi32>
  %0 = tfl.transpose %x, %swap : (!tall, tensor<2xi32>) -> !wide
  %1 = tfl.add %0, %y : (!wide, !wide) -> !wide
  return %1 : !wide
}

// CHECK-LABEL: func @not_a_permutation
// CHECK-COUNT-2: tfl.transpose
func.func @not_a_permutation(%x: !tall) -> !tall {
  %bad = tfl.const dense<[1, 7]> : tensor<2xi32>
  %0 = tfl.transpose %x, %bad : (!tall, tensor<2xi32>) -> !wide
  %1 = tfl.transpose %0, %bad : (!wide, tensor<2xi32>) -> !tall
  return %1 : !tall
}

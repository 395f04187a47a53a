// RUN: litefit-opt %s --tfl-guard-in-place-ops | FileCheck %s

!flat = tensor<4xf32>
!square = tensor<2x2xf32>

// CHECK-LABEL: @overwritten
// CHECK: %[[VIEW:.*]] = tfl.reshape
// CHECK: %[[COPY:.*]] = tfl.slice %[[VIEW]]
// CHECK: tfl.mul %[[COPY]]
func.func @overwritten(%x: !flat, %y: !square, %shape: tensor<2xi32>) -> (!square, !flat) {
  %a = tfl.neg %x : (!flat) -> !flat
  %b = tfl.add %a, %x : (!flat, !flat) -> !flat
  %c = tfl.reshape %b, %shape : (!flat, tensor<2xi32>) -> !square
  %d = tfl.mul %c, %y : (!square, !square) -> !square
  %e = tfl.tanh %d : (!square) -> !square
  %f = tfl.tanh %b : (!flat) -> !flat
  return %e, %f : !square, !flat
}

// %b is the first in its memory, so LiteRT sees both of its readers.
// CHECK-LABEL: @seen
// CHECK-NOT: tfl.slice
func.func @seen(%x: !flat, %y: !square, %shape: tensor<2xi32>) -> (!square, !flat) {
  %b = tfl.add %x, %x : (!flat, !flat) -> !flat
  %c = tfl.reshape %b, %shape : (!flat, tensor<2xi32>) -> !square
  %d = tfl.mul %c, %y : (!square, !square) -> !square
  %e = tfl.tanh %d : (!square) -> !square
  %f = tfl.tanh %b : (!flat) -> !flat
  return %e, %f : !square, !flat
}

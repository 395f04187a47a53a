// RUN: litefit-opt %s --tfl-merge-duplicates | FileCheck %s

// CHECK-LABEL: func @first
// CHECK-NEXT:    %[[W:.*]] = tfl.const dense_resource<a>
// CHECK-NEXT:    %[[SUM:.*]] = tfl.add %arg0, %[[W]]
// CHECK-NEXT:    tfl.mul %[[SUM]], %[[SUM]]
!x = tensor<1xi32>
func.func @first(%x: !x) -> !x {
  %a = tfl.const dense_resource<a> : !x
  %b = tfl.const dense_resource<b> : !x
  %0 = tfl.add %x, %a : (!x, !x) -> !x
  %1 = tfl.add %x, %b : (!x, !x) -> !x
  %2 = tfl.mul %0, %1 : (!x, !x) -> !x
  return %2 : !x
}

// CHECK-LABEL: func @second
// CHECK-NEXT:    dense_resource<a>
// CHECK-NEXT:    dense_resource<c>
func.func @second() -> (!x, !x) {
  %b = tfl.const dense_resource<b> : !x
  %c = tfl.const dense_resource<c> : !x
  return %b, %c : !x, !x
}

// CHECK-LABEL: func @state
// CHECK:         tfl.read_variable
// CHECK-NEXT:    tfl.assign_variable
// CHECK-NEXT:    tfl.read_variable
func.func @state(%x: !x) -> (!x, !x) {
  %v = tfl.var_handle {shared_name = "v"} : () -> tensor<!tfl.resource>
  %0 = tfl.read_variable %v : (tensor<!tfl.resource>) -> !x
  tfl.assign_variable %v, %x : (tensor<!tfl.resource>, !x) -> ()
  %1 = tfl.read_variable %v : (tensor<!tfl.resource>) -> !x
  return %0, %1 : !x, !x
}

{-# dialect_resources: { builtin: {
  a: "0x0400000001000000", b: "0x0400000001000000", c: "0x0400000002000000"
} } #-}

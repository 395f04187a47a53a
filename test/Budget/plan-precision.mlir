// RUN: litefit-opt %s --tfl-choose-precision --tfl-plan-precision=device-specs=xnnpack-plain \
// RUN:   | FileCheck %s --check-prefix=TARGET
// RUN: litefit-opt %s --tfl-choose-precision --tfl-plan-precision='device-specs=xnnpack-plain keep-integers' \
// RUN:   | FileCheck %s --check-prefix=KEEP

!v = tensor<1024x64xf32>
!w = tensor<64x64xf32>

// XNNPACK runs the layer in integers, though no faster, and the SOFTMAX only in float.
// TARGET: tfl.fully_connected {{.*}}placed in float for the target{{.*}}weights = i
// TARGET: tfl.softmax {{.*}}placed in float for the target
// KEEP-NOT: tfl.fallback_reason
// KEEP: tfl.softmax {{.*}}stock LiteRT is slow at it in integers
func.func @main(%x: !v {tfl.range = array<f32: -1.0, 1.0>}) -> !v {
  %none = tfl.no_value
  %w = tfl.const dense<0.5> : !w
  %0 = tfl.fully_connected %x, %w, %none {tfl.range = array<f32: -8.0, 8.0>} : (!v, !w, none) -> !v
  %1 = tfl.softmax %0 {beta = 1.0 : f32, tfl.range = array<f32: 0.0, 1.0>} : (!v) -> !v
  return %1 : !v
}

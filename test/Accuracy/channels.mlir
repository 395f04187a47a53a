// RUN: litefit-opt %s --tfl-choose-precision --tfl-equalize-channels | FileCheck %s --check-prefix=EQUAL
// RUN: litefit-opt %s --tfl-choose-precision --tfl-centre-channels | FileCheck %s --check-prefix=CENTRE

!v = tensor<1x2xf32>
!w = tensor<2x2xf32>
!b = tensor<2xf32>

// The second channel is 64 times smaller, and counts as much.
// EQUAL-LABEL: @uneven
// EQUAL: tfl.const dense<{{\[\[}}1.000000e+00, 0.000000e+00], [0.000000e+00, 0.44{{[0-9]+}}]]>
// EQUAL: tfl.const dense<{{\[\[}}1.000000e+00, 2.25{{.*}}], [1.000000e+00, -2.25{{.*}}]]>
func.func @uneven(%x: !v {tfl.range = array<f32: -1.0, 1.0>}) -> !v {
  %none = tfl.no_value
  %a = tfl.const dense<[[1.0, 0.0], [0.0, 0.015625]]> : !w
  %0 = tfl.fully_connected %x, %a, %none {
      tfl.channels = {min = array<f32: -1.0, -0.015625>, max = array<f32: 1.0, 0.015625>,
                      mean = array<f32: 0.0, 0.0>},
      tfl.range = array<f32: -1.0, 1.0>} : (!v, !w, none) -> !v
  %b = tfl.const dense<[[1.0, 64.0], [1.0, -64.0]]> : !w
  %1 = tfl.fully_connected %0, %b, %none {tfl.range = array<f32: -2.0, 2.0>} : (!v, !w, none) -> !v
  return %1 : !v
}

// The first bias loses each channel's midpoint, and the second makes up for it.
// CENTRE-LABEL: @offset
// CENTRE: tfl.const dense<0.000000e+00> : tensor<2xf32>
// CENTRE: tfl.fully_connected {{.*}} tfl.range = array<f32: -1.000000e+00, 1.000000e+00>
// CENTRE: tfl.const dense<[4.000000e+00, 1.600000e+01]>
func.func @offset(%x: !v {tfl.range = array<f32: -1.0, 1.0>}) -> !v {
  %a = tfl.const dense<[[1.0, 0.0], [0.0, 1.0]]> : !w
  %shift = tfl.const dense<[10.0, -6.0]> : !b
  %0 = tfl.fully_connected %x, %a, %shift {
      tfl.channels = {min = array<f32: 9.0, -7.0>, max = array<f32: 11.0, -5.0>,
                      mean = array<f32: 10.0, -6.0>},
      tfl.range = array<f32: -7.0, 11.0>} : (!v, !w, !b) -> !v
  %b = tfl.const dense<[[1.0, 1.0], [1.0, -1.0]]> : !w
  %zero = tfl.const dense<0.0> : !b
  %1 = tfl.fully_connected %0, %b, %zero {tfl.range = array<f32: 2.0, 18.0>} : (!v, !w, !b) -> !v
  return %1 : !v
}

// RUN: litefit-opt %s --tfl-choose-precision --tfl-align-pixel-inputs --tfl-convert-global-pools \
// RUN:   --tfl-keep-mixed-outputs-wide | FileCheck %s
// RUN: litefit-opt %s --tfl-choose-precision \
// RUN:   --tfl-keep-mixed-outputs-wide=forbidden-by=--io-type 2>&1 | FileCheck %s --check-prefix=LOST

!image = tensor<1x4x4x1xf32>
!pixel = tensor<1x1x1x1xf32>

// CHECK-LABEL: @pixels
// CHECK-SAME: tfl.pinned = !quant.uniform<i8:f32, 0.00392156{{[0-9]+}}:-128>
// CHECK: tfl.mean
func.func @pixels(%x: !image {
    tfl.channels = {min = array<f32: 0.0>, max = array<f32: 0.8>, mean = array<f32: 0.4>},
    tfl.range = array<f32: 0.0, 0.8>}) -> !pixel {
  %0 = tfl.average_pool_2d %x {filter_height = 4 : i32, filter_width = 4 : i32, padding = "VALID",
      stride_h = 1 : i32, stride_w = 1 : i32, tfl.range = array<f32: 0.3, 0.5>} : (!image) -> !pixel
  return %0 : !pixel
}

!v = tensor<4xf32>

// CHECK-LABEL: @boxes_and_scores
// CHECK: tfl.concatenation {{.*}}tfl.fallback_reason = "the output mixes very different scales"
// LOST: with --io-type its smaller part is lost: 'scores' (indices 4 to 7 of axis 0) gets 0.8 of 255 steps
func.func @boxes_and_scores(%boxes: !v {tfl.range = array<f32: 0.0, 320.0>},
                            %x: !v {tfl.range = array<f32: -4.0, 4.0>}) -> tensor<8xf32> {
  %scores = tfl.logistic %x {tfl.range = array<f32: 0.0, 1.0>} : (!v) -> !v loc("scores")
  %0 = tfl.concatenation %boxes, %scores {tfl.range = array<f32: 0.0, 320.0>} : (!v, !v) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// RUN: litefit-opt %s --tfl-reduce-rank=device-specs=gpu | FileCheck %s --check-prefix=GPU
// RUN: litefit-opt %s --tfl-reduce-rank=device-specs=cpu | FileCheck %s --check-prefix=CPU

!image = tensor<1x64x64x32xf32>
!split = tensor<1x64x64x4x8xf32>
!shuffled = tensor<1x64x64x8x4xf32>

// GPU-NOT: 64x4x8xf32
// GPU: tfl.transpose {{.*}} -> tensor<1x4096x8x4xf32>
// CPU: tfl.transpose {{.*}} -> tensor<1x64x64x8x4xf32>
func.func @channel_shuffle(%x: !image) -> !image {
  %to5 = tfl.const dense<[1, 64, 64, 4, 8]> : tensor<5xi32>
  %order = tfl.const dense<[0, 1, 2, 4, 3]> : tensor<5xi32>
  %to4 = tfl.const dense<[1, 64, 64, 32]> : tensor<4xi32>
  %0 = tfl.tanh %x : (!image) -> !image
  %1 = tfl.reshape %0, %to5 : (!image, tensor<5xi32>) -> !split
  %2 = tfl.transpose %1, %order : (!split, tensor<5xi32>) -> !shuffled
  %3 = tfl.reshape %2, %to4 : (!shuffled, tensor<4xi32>) -> !image
  %4 = tfl.tanh %3 : (!image) -> !image
  return %4 : !image
}

// RUN: litefit-opt %s --tfl-target-annotation=device-specs=ethos-u55,xnnpack | FileCheck %s
// RUN: litefit-opt %s --tfl-target-annotation='device-specs=xnnpack pins=^block1/=cpu' | FileCheck %s --check-prefix=PIN
// RUN: litefit-opt %s --tfl-target-annotation='device-specs=xnnpack pins=typo=cpu' 2>&1 | FileCheck %s --check-prefix=UNUSED
// RUN: not litefit-opt %s --tfl-target-annotation='device-specs=xnnpack pins=a=gpu' 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: not litefit-opt %s --tfl-target-annotation='pins=(=cpu' 2>&1 | FileCheck %s --check-prefix=REGEX
// RUN: not litefit-opt %s --tfl-target-annotation=pins=block1 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not litefit-opt %s --tfl-target-annotation=device-specs=tpu 2>&1 | FileCheck %s --check-prefix=TARGET

// UNUSED: warning: {{.*}}the pin 'typo' matches no op
// DEVICE: 'a' is pinned to 'gpu', which is not among the targets: xnnpack, cpu
// REGEX: the pin '(=cpu' has no valid regular expression
// FORM: the pin 'block1' is not PATTERN=DEVICE
// TARGET: error: {{.*}}tpu{{.*}}xnnpack

!f = tensor<1x4xf32>
!i8 = tensor<1x4x!quant.uniform<i8:f32, 0.5>>
!u8 = tensor<1x4x!quant.uniform<u8:f32, 0.5:128>>
!i16 = tensor<1x4x!quant.uniform<i16:f32, 0.5>>
!w = tensor<4x4x!quant.uniform<i8:f32, 0.5>>

// CHECK-LABEL: @types
func.func @types(%f: !f, %i8: !i8, %u8: !u8, %i16: !i16) {
  // CHECK: tfl.add {{.*}}tac.device = "XNNPACK", tac.inference_type = "FLOAT"
  %0 = tfl.add %f, %f : (!f, !f) -> !f
  // CHECK: tfl.add {{.*}}tac.device = "ETHOS_U55", tac.inference_type = "QUANTIZED_INT8"
  %1 = tfl.add %i8, %i8 : (!i8, !i8) -> !i8
  // CHECK: tfl.add {{.*}}tac.inference_type = "QUANTIZED_UINT8"
  %2 = tfl.add %u8, %u8 : (!u8, !u8) -> !u8
  // CHECK: tfl.add {{.*}}tac.inference_type = "QUANTIZED_INT16"
  %3 = tfl.add %i16, %i16 : (!i16, !i16) -> !i16
  // CHECK: tfl.const
  // CHECK-NOT: tac.
  %w = tfl.const dense<1> : tensor<4x4xi8> -> !w
  %none = tfl.no_value
  // CHECK: tfl.fully_connected {{.*}}tac.inference_type = "HYBRID"
  %4 = tfl.fully_connected %f, %w, %none : (!f, !w, none) -> !f
  // CHECK: tfl.sign {{.*}}tac.device = "CPU", tac.inference_type = "FLOAT"
  %5 = tfl.sign %f : (!f) -> !f
  return
}

// PIN-LABEL: @pins
func.func @pins(%x: !f) -> !f {
  // PIN: tfl.add {{.*}}tac.device = "CPU", {{.*}}tac.pinned
  %0 = tfl.add %x, %x : (!f, !f) -> !f loc("block1/add")
  // PIN: tfl.mul {{.*}}tac.device = "XNNPACK", tac.inference_type = "FLOAT"}
  %1 = tfl.mul %0, %0 : (!f, !f) -> !f loc("after/block1/mul")
  // PIN: tfl.tanh {{.*}}tac.device = "CPU", {{.*}}tac.pinned
  %2 = tfl.tanh %1 {tac.device = "cpu"} : (!f) -> !f
  return %2 : !f
}

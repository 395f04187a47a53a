// RUN: litefit-opt %s --split-input-file --verify-diagnostics --tfl-pick-subgraphs=device-specs=%S/Inputs/npu.toml
// RUN: not litefit-opt %s --split-input-file --tfl-apply-rewrites=rewrites=typo 2>&1 | FileCheck %s

// CHECK: there is no rewrite 'typo'; there are pack-to-concat,

func.func @main() {
  call @f() : () -> ()
  return
}
// expected-error @below {{function 'f' has no tac.cost; run --tfl-compute-cost first}}
func.func private @f() attributes {tac.device = "CPU", tac.inference_type = "FLOAT", tac.interface_name = "a"} {
  return
}

// -----

func.func @main() {
  call @f() : () -> ()
  return
}
func.func private @f() attributes {tac.cost = 1.0, tac.device = "CPU", tac.inference_type = "FLOAT", tac.interface_name = "a"} {
  return
}
// expected-error @below {{function 'g' has another type than 'f'}}
func.func private @g(%x: tensor<f32>) attributes {tac.cost = 1.0, tac.device = "CPU", tac.inference_type = "FLOAT", tac.interface_name = "a"} {
  return
}

// -----

!f = tensor<4xf32>
func.func @main(%x: !f) -> !f {
  // expected-error @below {{SIN can't run on my-npu: my-npu has no SIN; remove the pin}}
  %0 = call @f(%x) : (!f) -> !f
  return %0 : !f
}
func.func private @f(%x: !f) -> !f attributes {tac.cost = 1.0, tac.device = "MY_NPU", tac.inference_type = "FLOAT", tac.interface_name = "a", tac.pinned} {
  %0 = tfl.sin %x : (!f) -> !f
  return %0 : !f
}

// -----

!f = tensor<4xf32>
// expected-error @below {{no placement of subgraph 'main' obeys the devices' partition rules}}
func.func @main(%x: !f) -> !f {
  %0 = call @npu(%x) : (!f) -> !f
  %1 = call @cpu(%0) : (!f) -> !f
  %2 = call @npu(%1) : (!f) -> !f
  return %2 : !f
}
func.func private @npu(%x: !f) -> !f attributes {tac.cost = 1.0, tac.device = "MY_NPU", tac.inference_type = "FLOAT", tac.interface_name = "a"} {
  return %x : !f
}
func.func private @cpu(%x: !f) -> !f attributes {tac.cost = 1.0, tac.device = "CPU", tac.inference_type = "FLOAT", tac.interface_name = "b"} {
  return %x : !f
}

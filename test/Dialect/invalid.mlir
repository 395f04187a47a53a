// RUN: litefit-opt %s --split-input-file --verify-diagnostics

func.func @short_constant() {
  // expected-error @+1 {{holds 2 bytes, but 'tensor<2xf32>' needs 8}}
  %0 = tfl.const dense<[1, 2]> : tensor<2xi8> -> tensor<2xf32>
  return
}

// -----

func.func @unknown_activation(%x: tensor<4xf32>) {
  // expected-error @+1 {{one of NONE, RELU}}
  %0 = tfl.add %x, %x {fused_activation_function = "SWISH"} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @missing_branch(%c: tensor<i1>) {
  // expected-error @+1 {{calls @nowhere, which is not defined}}
  tfl.if %c {then_subgraph = @nowhere, else_subgraph = @nowhere} : (tensor<i1>) -> ()
  return
}

// -----

func.func @wrong_count(%x: tensor<f32>) {
  // expected-error @+1 {{needs a subgraph with 1 inputs and 1 outputs, but @wrong_count has 1 and 0}}
  %0 = tfl.while %x {cond_subgraph = @wrong_count, body_subgraph = @wrong_count} : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @dropped_value(%x: tensor<f32>) {
  // expected-error @+1 {{has 1 inputs but 0 outputs}}
  tfl.while %x {cond_subgraph = @dropped_value, body_subgraph = @dropped_value} : (tensor<f32>) -> ()
  return
}

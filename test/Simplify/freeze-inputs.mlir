// RUN: litefit-opt %s --tfl-freeze-inputs='inputs=flag=true,{serve/sizes=4,-5},gain=1.5' | FileCheck %s
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=mode=1 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=flag 2>&1 | FileCheck %s --check-prefix=SYNTAX
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=flag=2 2>&1 | FileCheck %s --check-prefix=BOOL
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=sizes=300 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=gain=loud 2>&1 | FileCheck %s --check-prefix=NUMBER
// RUN: not litefit-opt %s --tfl-freeze-inputs='inputs=flag=1,{gain=1,2}' 2>&1 | FileCheck %s --check-prefix=LENGTH
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=text=a 2>&1 | FileCheck %s --check-prefix=STRING
// RUN: not litefit-opt %s --tfl-freeze-inputs=inputs=again=1 2>&1 | FileCheck %s --check-prefix=CALLED

// UNKNOWN: can't freeze 'mode': the model has no such input; its inputs are 'flag', 'sizes', 'gain', 'text', 'again'
// SYNTAX: write INPUT=VALUE
// BOOL: '2' is not true, false, 1 or 0
// RANGE: '300' is not an integer from -128 to 127
// NUMBER: 'loud' is not a number
// LENGTH: its shape is [3], so give one value or 3, not 2
// STRING: only real numbers and booleans
// CALLED: other subgraphs call 'called'

// CHECK-LABEL: func @main(%arg0: tensor<!tfl.string> {tfl.signature_name = "text"})
// CHECK-DAG: tfl.const dense<true> : tensor<i1>
// CHECK-DAG: tfl.const dense<[4, -5]> : tensor<2xi8>
// CHECK-DAG: tfl.const dense<3> : tensor<3xi8> -> tensor<3x!quant.uniform
!gain = tensor<3x!quant.uniform<i8:f32, 0.5>>
func.func @main(%flag: tensor<i1> {tfl.signature_name = "flag"},
                %sizes: tensor<?xi8> {tfl.signature_name = "sizes"},
                %gain: !gain {tfl.signature_name = "gain"},
                %text: tensor<!tfl.string> {tfl.signature_name = "text"})
    -> (tensor<?xi8>, !gain) attributes {tfl.signature = "serve"} {
  tfl.if %flag, %flag {then_subgraph = @called, else_subgraph = @called} : (tensor<i1>, tensor<i1>) -> ()
  return %sizes, %gain : tensor<?xi8>, !gain
}
func.func @called(%again: tensor<i1> {tfl.signature_name = "again"}) {
  return
}

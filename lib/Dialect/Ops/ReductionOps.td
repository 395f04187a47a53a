//===- ReductionOps.td - Ops that reduce or normalize along axes ----------===//

include "Dialect/OpBase.td"

class TFL_ReduceOp<string mnemonic> : TFL_BuiltinOp<mnemonic, "ReducerOptions"> {
  let arguments = (ins AnyTensor:$input, AnyTensor:$axes, FlagOption:$keep_dims);
  let flow = Reducing;
}

let homogeneous = 1 in {
  def TFL_MeanOp : TFL_ReduceOp<"mean">, Int8AndInt16;
  def TFL_SumOp : TFL_ReduceOp<"sum"> {
    let kernels = [Int8, Int16];
    let versions = [Version<2, IsInt8<0>>];
  }
  let scales = SameScale in {
    def TFL_ReduceMaxOp : TFL_ReduceOp<"reduce_max">, Int8AndInt16;
    def TFL_ReduceMinOp : TFL_ReduceOp<"reduce_min">, Int8AndInt16;
  }
}
def TFL_ReduceProdOp : TFL_ReduceOp<"reduce_prod"> {
  let kernels = [Int8, Int16];
  let versions = [Version<2, AnyOfThem<[IsInt8<0>, IsInt16<0>]>>];
}
def TFL_ReduceAllOp : TFL_ReduceOp<"reduce_all">;
def TFL_ReduceAnyOp : TFL_ReduceOp<"reduce_any">;

class TFL_ArgOp<string mnemonic, string options>
    : TFL_BuiltinOp<mnemonic, options>, Int8Only {
  let arguments = (ins AnyTensor:$input, AnyTensor:$axis,
                       TypeOption:$output_type);
  let flow = Reducing;
}
def TFL_ArgMaxOp : TFL_ArgOp<"arg_max", "ArgMaxOptions">;
def TFL_ArgMinOp : TFL_ArgOp<"arg_min", "ArgMinOptions">;

def TFL_CumsumOp : TFL_BuiltinOp<"cumsum", "CumsumOptions"> {
  let arguments = (ins AnyTensor:$input, AnyTensor:$axis, FlagOption:$exclusive,
                       FlagOption:$reverse);
  let homogeneous = 1;
}

def TFL_SoftmaxOp : TFL_BuiltinOp<"softmax", "SoftmaxOptions">, Int8AndInt16 {
  let arguments = (ins AnyTensor:$input, RealOption:$beta);
  let scales = FixedScale<"1.0 / 256", -128>;
}

def TFL_LogSoftmaxOp
    : TFL_BuiltinOp<"log_softmax", "LogSoftmaxOptions">, Int8Only {
  let arguments = (ins AnyTensor:$input);
  let scales = FixedScale<"16.0 / 256", 127>;
}

def TFL_L2NormalizationOp
    : TFL_BuiltinOp<"l2_normalization", "L2NormOptions">, Int8Only {
  let arguments = (ins AnyTensor:$input,
                       ActivationOption:$fused_activation_function);
  let scales = FixedScale<"1.0 / 128", 0>;
}

def TFL_LocalResponseNormalizationOp
    : TFL_BuiltinOp<"local_response_normalization",
                    "LocalResponseNormalizationOptions"> {
  let arguments = (ins AnyTensor:$input, IntOption:$radius, RealOption:$bias,
                       RealOption:$alpha, RealOption:$beta);
}

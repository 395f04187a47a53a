//===- UnaryOps.td - Elementwise ops of one operand -----------------------===//

include "Dialect/OpBase.td"

class TFL_UnaryOp<string mnemonic, string options = "">
    : TFL_BuiltinOp<mnemonic, options> {
  let arguments = (ins AnyTensor:$input);
  let flow = Pointwise;
}

let isActivation = 1 in {
  let homogeneous = 1 in def TFL_ReluOp : TFL_UnaryOp<"relu">, Int8AndInt16;
  def TFL_Relu6Op : TFL_UnaryOp<"relu6">, Int8AndInt16;
  let kernels = [Int8] in def TFL_ReluN1To1Op : TFL_UnaryOp<"relu_n1_to_1">;
}
let kernels = [Int8] in {
  def TFL_Relu0To1Op : TFL_UnaryOp<"relu_0_to_1">;
  def TFL_EluOp : TFL_UnaryOp<"elu">;
  def TFL_HardSwishOp : TFL_UnaryOp<"hard_swish", "HardSwishOptions">;
}

def TFL_LeakyReluOp : TFL_UnaryOp<"leaky_relu", "LeakyReluOptions"> {
  let arguments = (ins AnyTensor:$input, RealOption:$alpha);
  let homogeneous = 1;
  let kernels = [Int8, Int16];
  let versions = [Version<2, IsInt16<0>>];
}

def TFL_GeluOp : TFL_UnaryOp<"gelu", "GeluOptions">, Int8Only {
  let arguments = (ins AnyTensor:$input, FlagOption:$approximate);
}

def TFL_LogisticOp : TFL_UnaryOp<"logistic">, Int8AndInt16 {
  let scales = FixedScale<"1.0 / 256", -128>;
  let saturation = "6.5";
}

def TFL_TanhOp : TFL_UnaryOp<"tanh">, Int8AndInt16 {
  // LiteRT would take any scale, but TFLite Micro silently assumes this one.
  let scales = FixedScale<"1.0 / 128", 0>;
  let saturation = "3.25";
}

let homogeneous = 1 in {
  def TFL_AbsOp : TFL_UnaryOp<"abs", "AbsOptions">, Int8AndInt16;
  def TFL_NegOp : TFL_UnaryOp<"neg", "NegOptions">;
}
def TFL_RsqrtOp : TFL_UnaryOp<"rsqrt">, Int8AndInt16;
let kernels = [Int8, Int16],
    versions = [Version<2, AnyOfThem<[IsInt8<0>, IsInt16<0>]>>] in {
  def TFL_ExpOp : TFL_UnaryOp<"exp", "ExpOptions">;
  def TFL_LogOp : TFL_UnaryOp<"log">;
}

def TFL_CeilOp : TFL_UnaryOp<"ceil">;
def TFL_CosOp : TFL_UnaryOp<"cos", "CosOptions">;
def TFL_FloorOp : TFL_UnaryOp<"floor">;
def TFL_LogicalNotOp : TFL_UnaryOp<"logical_not", "LogicalNotOptions">;
def TFL_RoundOp : TFL_UnaryOp<"round">;
def TFL_SignOp : TFL_UnaryOp<"sign", "SignOptions">;
def TFL_SinOp : TFL_UnaryOp<"sin">;
def TFL_SqrtOp : TFL_UnaryOp<"sqrt">;
def TFL_SquareOp : TFL_UnaryOp<"square", "SquareOptions">;
def TFL_ZerosLikeOp : TFL_UnaryOp<"zeros_like", "ZerosLikeOptions">;

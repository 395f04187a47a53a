//===- CoreOps.td - Constants, conversions and ops outside the format -----===//

include "Dialect/OpBase.td"

def TFL_ConstOp : TFL_Op<"const", [Pure]> {
  let summary = "A constant tensor";
  let description = [{
    `value` holds the stored numbers, not the real ones. A small tensor of a
    byte-sized type is a `dense` attribute of its storage type; any other is a
    resource blob with exactly the bytes of the file. See Constants.h.

    `sparsity` has the fields of the format's table: `traversal_order`,
    `block_map`, and `dim_metadata`, a dictionary for each dimension with
    `format`, `dense_size`, `array_segments` and `array_indices`.
  }];
  let arguments = (ins ElementsAttr:$value,
                       OptionalAttr<DictionaryAttr>:$sparsity);
  let results = (outs AnyRankedTensor:$output);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def TFL_NoValueOp : TFL_Op<"no_value", [Pure]> {
  let summary = "Stands for an absent operand";
  let results = (outs NoneType:$output);
  let assemblyFormat = "attr-dict";
}

def TFL_VariableOp : TFL_Op<"variable"> {
  let summary = "A tensor that starts at zero and that its user changes in place";
  let results = (outs Res<AnyTensor, "", [MemAlloc]>:$output);
}

def TFL_OpaqueOp : TFL_Op<"opaque"> {
  let summary = "An operator that litefit passes through";
  let description = [{
    A custom, Flex, StableHLO or rare operator. It may have any effect.
    `operator_name` is the custom code, or else the builtin's name. Subgraphs
    that `options` refers to are symbols.
  }];
  let arguments = (ins Variadic<TensorOrNone>:$inputs,
                       StrAttr:$operator_name,
                       DefaultValuedOptionalAttr<IntAttr, "32">:$builtin_code,
                       DefaultValuedOptionalAttr<IntAttr, "1">:$version,
                       OptionalAttr<StrAttr>:$options_table,
                       OptionalAttr<DictionaryAttr>:$options,
                       OptionalAttr<ElementsAttr>:$custom_options);
  let results = (outs Variadic<TensorOrNone>:$outputs);
}

def TFL_CustomAggregatorOp : TFL_Op<"custom_aggregator",
                                    [AllTypesMatch<["input", "output"]>]> {
  let summary = "Observes a value during calibration, and passes it on";
  let arguments = (ins AnyTensor:$input, StrAttr:$id);
  let results = (outs AnyTensor:$output);
}

def TFL_QuantizeOp : TFL_BuiltinOp<"quantize", "QuantizeOptions"> {
  let arguments = (ins AnyTensor:$input);
  let flow = Pointwise;
  let versions = [Version<2, IsInt16<-1>>, Version<3, IsPerAxis<-1>>];
}

def TFL_DequantizeOp : TFL_BuiltinOp<"dequantize", "DequantizeOptions"> {
  let arguments = (ins AnyTensor:$input);
  let flow = Pointwise;
  let versions = [Version<2, IsInt8<0>>,
                  Version<3, AnyOfThem<[IsInt16<0>, IsFloat<0, 16>]>>,
                  Version<5, IsPerAxis<0>>, Version<6, IsInt<0, 4>>];
}

def TFL_DensifyOp : TFL_BuiltinOp<"densify", "DensifyOptions"> {
  let arguments = (ins AnyTensor:$input);
}

def TFL_CastOp : TFL_BuiltinOp<"cast", "CastOptions"> {
  let arguments = (ins AnyTensor:$input, TypeOption:$in_data_type,
                       TypeOption:$out_data_type);
  let flow = Pointwise;
  let versions = [Version<3, AnyOfThem<[IsInt8<0>, IsInt8<-1>]>>,
                  Version<5, AnyOfThem<[IsFloat<0, 16>, IsFloat<-1, 16>,
                                        IsFloat<0, 64>, IsFloat<-1, 64>]>>];
}

def TFL_FakeQuantOp : TFL_BuiltinOp<"fake_quant", "FakeQuantOptions"> {
  let arguments = (ins AnyTensor:$input, RealOption:$min, RealOption:$max,
                       IntOption:$num_bits, FlagOption:$narrow_range);
  let flow = Pointwise;
  let versions = [Version<2, HasOption<"narrow_range">>];
}

//===- Passes.td - Techniques that lower the error of quantization --------===//

include "mlir/Pass/PassBase.td"

class AccuracyPass<string flag> : Pass<flag, "::mlir::ModuleOp">;

def ClampMasksPass : AccuracyPass<"tfl-clamp-masks"> {
  let summary = "Keeps attention masks from setting a range";
  let description = [{
    The huge negative number that masks the input of a SOFTMAX, in a constant
    or in the MUL that computes the mask, becomes one that is just low enough
    to have the same effect. The ranges between it and the SOFTMAX follow.
  }];
}

def PropagateSaturationPass : AccuracyPass<"tfl-propagate-saturation"> {
  let summary = "Cuts each range to the part that its users tell apart";
  let description = [{
    Beyond some input, LOGISTIC, TANH, the clamping activations, SiLU and
    SOFTMAX no longer change. Those bounds are carried backwards through ops
    that move data, through sums, and through products with a constant.
  }];
}

def ConvertGlobalPoolsPass : AccuracyPass<"tfl-convert-global-pools"> {
  let summary = "Turns a global AVERAGE_POOL_2D into MEAN";
  let description = [{
    A pool must write its input's scale, and MEAN need not. The pass applies
    where the averages have a clearly smaller range than what is averaged.
  }];
}

def AlignPixelInputsPass : AccuracyPass<"tfl-align-pixel-inputs"> {
  let summary = "Fits the scale of an image input to its 256 levels";
  let description = [{
    An input whose extremes are those of 8-bit pixels gets parameters that hold
    each level exactly. Pixels in -1..1 can't be held so, and would all fall on
    rounding ties; their scale is moved off the ties.
  }];
}

def CentreChannelsPass : AccuracyPass<"tfl-centre-channels"> {
  let summary = "Shifts each channel to the middle of its tensor's range";
  let description = [{
    Where layers without an activation feed, directly or through ADDs, only
    layers that read no padding, the first subtract each channel's midpoint
    and the second add it back through their bias.
  }];
}

def EqualizeChannelsPass : AccuracyPass<"tfl-equalize-channels"> {
  let summary = "Scales small channels up to use their tensor's range";
  let description = [{
    The layers that write a channel multiply it, and those that read it divide,
    across any ops between them that commute with a positive factor. How far
    is chosen by a model of the rounding noise of activations and weights.
  }];
}

def ScaleBoundariesPass : AccuracyPass<"tfl-scale-boundaries"> {
  let summary = "Equalizes channels between wide ops and int8 ones";
  let description = [{
    Where a float or int16 op writes what an int8 op or a layer with 8-bit weights reads,
    or the reverse, a wide MUL takes the part of the missing layer in
    `--tfl-equalize-channels`. It stays if it halves the noise there; at an input
    or output of the model, if it cuts that to a sixteenth.
  }];
  let options = [
    Option<"addsFloat", "float", "bool", "true", "Add float MULs, and not only int16 ones">,
    Option<"crossesGates", "gates", "bool", "true", "Pass a swish as --tfl-scale-gates does">
  ];
}

def ScaleGatesPass : AccuracyPass<"tfl-scale-gates"> {
  let summary = "Equalizes channels across swish and HARD_SWISH";
  let description = [{
    An int8 MUL gives the gate its input unscaled, so that the factors of
    `--tfl-equalize-channels` pass the activation, and squeeze-and-excite after
    it. That is done where it halves the noise. HARD_SWISH becomes an ADD and a MUL.
  }];
  let options = [
    Option<"expandsHardSwish", "expand-hard-swish", "bool", "false",
           "Replace each HARD_SWISH, since XNNPACK runs only the parts in int8">
  ];
}

def AddHeadroomPass : AccuracyPass<"tfl-add-headroom"> {
  let summary = "Widens the ranges that new inputs are likely to pass";
  let description = [{
    A range grows by the `tfl.headroom` that calibration estimated, unless it was
    cut far below its extremes on purpose. In int16, where that costs little, it
    grows by twice the square.
  }];
  let options = [
    Option<"hasNarrowIo", "narrow-io", "bool", "false",
           "The model's inputs and outputs will have 8 bits">
  ];
}

def KeepUnroundableWidePass : AccuracyPass<"tfl-keep-unroundable-wide"> {
  let summary = "Gives a wide precision to the values that one scale can't serve";
  let description = [{
    Before `--tfl-choose-precision`, data flow and ranges show the ops that
    compute an index or look for NaN, whose values span decades before a LOG or after an EXP,
    that depend on code which no sample reached or on an input which is
    always 0, or that feed an op which can't be run. Each gets a `tfl.precision`
    and a `tfl.fallback_reason`, unless it has a precision already.
  }];
  let options = [
    Option<"preferInt16", "prefer-int16", "bool", "false",
           "Use int16 where it is enough">
  ];
}

def KeepMixedOutputsWidePass : AccuracyPass<"tfl-keep-mixed-outputs-wide"> {
  let summary = "Leaves in float the tail of an output that mixes scales";
  let description = [{
    A CONCATENATION whose parts have very different ranges, and that only moves
    on to an output, stays float with the ops after it.
  }];
  let options = [
    Option<"forbiddenBy", "forbidden-by", "std::string", "\"\"",
           "The option that rules this out; warns of what is lost instead">
  ];
}

class SampledPass<string flag> : AccuracyPass<flag> {
  ListOption samples =
      ListOption<"data", "data", "std::string", "Files or folders of samples">;
  let options = [samples];
}

def KeepIfBetterPass : SampledPass<"tfl-keep-if-better"> {
  let summary = "Runs passes, and undoes them unless the outputs gain";
  let description = [{
    The module is quantized as a draft before and after `passes`, and the two are
    compared on held-out samples. If several passes lose together, each is tried
    alone.
  }];
  let options = [
    samples,
    ListOption<"passes", "passes", "std::string", "Each with its options">,
    Option<"tieKeeps", "tie-keeps", "bool", "false",
           "Undo them only if the outputs clearly lose">,
    Option<"leastGain", "least-gain", "double", "0",
           "The share of the loss by which the other side must win">
  ];
}

def ClipRangesPass : SampledPass<"tfl-clip-ranges"> {
  let summary = "Narrows each 8-bit range to its histogram's least error";
}

def SearchRangesPass : SampledPass<"tfl-search-ranges"> {
  let summary = "Searches the ranges that hurt most by the outputs' error";
  let description = [{
    Bisection finds the few tensors whose rounding costs most at the outputs,
    inside loops too. Their ends are cut for as long as the outputs gain.
  }];
}

def FitWeightsPass : SampledPass<"tfl-fit-weights"> {
  let summary = "Rounds layers' weights so that errors cancel, and mends biases";
  let description = [{
    The pass takes the place of `--tfl-quantize-activations`, and leaves the
    other constants to `--tfl-quantize-weights`. With samples, each layer is
    fitted to the float model's results; without, to the channels' statistics.
  }];
  let options = [
    samples,
    Option<"rounding", "rounding", "bool", "true", "Compensate each error">,
    Option<"biasCorrection", "bias-correction", "bool", "true",
           "Take the mean error out of the bias">,
    Option<"reconstruct", "reconstruct", "bool", "false",
           "Learn each block of layers by gradient descent">
  ];
}

def WidenSmallLayersPass : Pass<"tfl-widen-small-layers", "::mlir::ModuleOp"> {
  let summary = "Gives the smallest layers 8-bit weights in place of 4-bit ones";
  let description = [{
    A small layer has few weights to make up for each other's rounding, and
    4 bits save it few bytes. The module is float, with precisions.
  }];
  let options = [
    Option<"share", "share", "double", "0.125",
           "The most of all 4-bit weights that those layers may hold">
  ];
}

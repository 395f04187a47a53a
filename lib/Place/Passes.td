//===- Passes.td - Placement passes ---------------------------------------===//

include "mlir/Pass/PassBase.td"

class PlacePass<string name> : Pass<name, "mlir::ModuleOp"> {
  let dependentDialects = ["litefit::tfl::TFLDialect"];
}

def DeviceSpecs : ListOption<"deviceSpecs", "device-specs", "std::string",
    "Targets by name or file, in the order in which they claim ops">;

def UnrollRecurrentPass : PlacePass<"tfl-unroll-recurrent"> {
  let summary = "Spell out the float recurrent layers that the devices can't run";
  let description = [{
    An LSTM or RNN becomes the plain ops of each of its steps, and its state
    resource variables. This comes before calibration, which then finds the
    ranges of the gates.
  }];
  let options = [
    DeviceSpecs,
    Option<"resetsState", "reset-state", "bool", "false",
           "Start each run from zeros, and keep no variables">
  ];
}

def InlineCompositesPass : PlacePass<"tfl-inline-composites"> {
  let summary = "Replace each composite that no device runs by its decomposition";
  let description = [{
    Beside a device with `prefers_device`, the CPU doesn't count.
  }];
  let options = [DeviceSpecs];
}

def ReduceRankPass : PlacePass<"tfl-reduce-rank"> {
  let summary = "Compute tensors of rank above 4 at rank 4, if that is faster";
  let description = [{
    The reshapes around one such op still have the high rank, and cancel only
    against its neighbours'. So this rewrite is tried on a whole subgraph, and
    kept if the predicted time falls.
  }];
  let options = [DeviceSpecs];
}

def TargetAnnotationPass : PlacePass<"tfl-target-annotation"> {
  let summary = "Give each op the first device that takes it, and its type";
  let description = [{
    Sets `tac.device` and `tac.inference_type`: FLOAT, QUANTIZED_INT8,
    QUANTIZED_UINT8, QUANTIZED_INT16 or HYBRID. An op that matches one of
    `pins`, or has a device but no type yet, also gets `tac.pinned`.
  }];
  let options = [DeviceSpecs,
    ListOption<"pins", "pins", "std::string",
               "PATTERN=DEVICE, for ops with a matching result name">
  ];
}

def RaiseTargetSubgraphsPass : PlacePass<"tfl-raise-target-subgraphs"> {
  let summary = "Outline clusters of ops into functions";
  let description = [{
    A cluster is a run of consecutive ops of one device and type, so effects
    keep their order and no cycle arises. It becomes a private function
    `func_N_<DEVICE>_<TYPE>` with the `tac.interface_name` `func_N` and its own
    copy of the constants. Conversions to and from float stay in the caller.

    Each op is a cluster of its own, so that each can move alone, unless the
    model has more than `max-clusters` ops.
  }];
  let options = [
    Option<"maxClusters", "max-clusters", "unsigned", "4096",
           "Grow the clusters until about this many are enough">
  ];
}

def GetAlternativeSubgraphPass : PlacePass<"tfl-get-alternative-subgraph"> {
  let summary = "Clone each outlined function for each device and type";
  let description = [{
    Each device, and the CPU, gets a clone in the function's own type, and in
    float if that is quantized. A float clone keeps the boundary types and the
    8-bit weights, and has no quantize/dequantize pairs inside. A clone is
    rewritten for its device, and removed if the device still can't run it. The
    original is rewritten last.

    | In TensorFlow | Here | Why |
    |-|-|-|
    | The GPU's PACK becomes reshapes and a concatenation, and its FULLY_CONNECTED a CONV_2D | An op is rewritten only as the device's target file asks | Today's GPU accelerator runs both |
    | Devices are compiled in | `device-specs` also takes target files, and is kept in `tac.targets` | Later passes need the same devices |
    | Constants are moved to the top, and a missing annotation is reported without failing | Constants stay, and the pass fails | Their order has no effect, and a failed pass must stop the pipeline |
  }];
  let options = [DeviceSpecs];
}

def ComputeCostPass : PlacePass<"tfl-compute-cost"> {
  let summary = "Predict the time of each outlined function";
  let description = [{
    `tac.cost` is the sum over the ops in microseconds. Conversions at the
    boundary are left to the edge, where a neighbour may cancel them.

    | In TensorFlow | Here | Why |
    |-|-|-|
    | A cost has no unit: it counts elements or multiplications, times a factor for the device | It is a time, from the target file, with each op's overhead | Costs are added to the times of transfers, and reported |
    | No QUANTIZE or DEQUANTIZE counts | Those inside the function do | They take time that no neighbour can save |
  }];
  let options = [DeviceSpecs];
}

def PickSubgraphsPass : PlacePass<"tfl-pick-subgraphs"> {
  let summary = "Point each call at the alternative that makes the model fastest";
  let description = [{
    Minimizes compute, transfers, conversions and partitions together, under
    each device's partition rule. The search is exact unless a remark says
    otherwise, and the result is no slower than the CPU alone.
  }];
  let options = [DeviceSpecs,
    Option<"oneFile", "one-file", "bool", "false",
           "Choose only what the devices' own partitioners will do">,
    Option<"integerOnly", "integer-only", "bool", "false",
           "Never turn a quantized op into a float one">,
    Option<"keepTypes", "keep-types", "bool", "false",
           "Do so only to run the op at all, or on a device that is preferred">
  ];
}

def InlineSubgraphsPass : PlacePass<"tfl-inline-subgraphs"> {
  let summary = "Put the picked functions back into their callers";
  let description = [{
    Conversions that meet cancel, and those that repeat are shared, as are the
    copies of a constant. All outlined functions are removed.
  }];
  let options = [DeviceSpecs];
}

def AvoidFaultsPass : PlacePass<"tfl-avoid-faults"> {
  let summary = "Rewrite the ops that an accelerator would take and get wrong";
  let description = [{
    In one file a device also claims ops that were planned for the CPU, and the
    conversions of their constants.
  }];
  let options = [DeviceSpecs];
}

def SpeedUpOpsPass : PlacePass<"tfl-speed-up-ops"> {
  let summary = "Rewrite the ops that are slow on a device or fall off it";
  let description = [{
    All of placement that a model with no `--target` gets. No op changes its
    type, and none is rewritten for less than 5 microseconds. The device is the
    first one given, or else `xnnpack`.
  }];
  let options = [DeviceSpecs];
}

def OrderOpsPass : PlacePass<"tfl-order-ops"> {
  let summary = "Order ops for few partitions, or for little memory";
  let description = [{
    On a microcontroller the order lowers the peak activation memory. Elsewhere
    the ops of each stage stand together and the CPU starts, which is what
    gives a delegate its fewest partitions.
  }];
  let options = [DeviceSpecs];
}

def VerifyPlacementPass : PlacePass<"tfl-verify-placement"> {
  let summary = "Check the plan against the devices' partitioners";
  let description = [{
    An op that no device runs is an error. For a custom op, whose kernel the
    application may bring, that is so only if the processor is among the targets.
    So is one that an accelerator will take and get wrong.
    An op that will not run on its `tac.device` is a warning.
  }];
  let options = [DeviceSpecs,
    Option<"oneFile", "one-file", "bool", "true",
           "The model will run whole, and not as stages">
  ];
}

def TilePass : PlacePass<"tfl-tile"> {
  let summary = "Fit TFLite Micro's arena in a limit, with the same results";
  let description = [{
    It tries a plan, then one in which kernels work in place, and then runs the
    ops around the peaks in stripes of rows, at the least predicted time. If
    nothing fits, the error states the least arena and what takes it.
  }];
  let options = [DeviceSpecs,
    Option<"maxArena", "max-arena", "uint64_t", "UINT64_MAX", "In bytes">
  ];
}

def PlanArenaPass : PlacePass<"tfl-plan-arena"> {
  let summary = "Give each tensor its offset in TFLite Micro's arena";
  let description = [{
    The plan is the metadata `OfflineMemoryAllocation`. A sound one that the
    model already has is kept. Beside an accelerator this does nothing.
  }];
  let options = [DeviceSpecs];
}

def VerifyArenaPlanPass : PlacePass<"tfl-verify-arena-plan"> {
  let summary = "Fail if the memory plan lets a tensor be overwritten too soon";
  let options = [DeviceSpecs];
}

def ApplyRewritesPass : PlacePass<"tfl-apply-rewrites"> {
  let summary = "Apply devices' rewrites wherever they fit, whatever the cost";
  let options = [
    ListOption<"rewrites", "rewrites", "std::string",
               "Their names, as in a target file; applied in turn">
  ];
}

def PrintLimitsPass : PlacePass<"tfl-print-limits"> {
  let summary = "Print how each op fares against each row of a target file";
  let description = [{
    A line of JSON for each op, on standard output: its `version`, the first
    target's `refusal` and `fault` if any, and in `checks` each condition that
    applies as `[row, key, index, holds]`.
  }];
  let options = [DeviceSpecs];
}

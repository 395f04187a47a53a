//===- Passes.td - Passes that search for precisions ----------------------===//

include "mlir/Pass/PassBase.td"

def WidenOpsPass : Pass<"tfl-widen-ops", "::mlir::ModuleOp"> {
  let summary = "Gives a wide precision to the ops whose rounding costs most";
  let description = [{
    Each tensor of a calibrated module is rounded alone, and the outputs are
    measured. The ops around the worst get a `tfl.precision`, layers last, until
    a quick int8 draft reaches `min-sqnr`. An op that has a precision keeps it.
  }];
  let options = [
    ListOption<"data", "data", "std::string", "Files or folders of samples">,
    Option<"minSqnr", "min-sqnr", "double", "15", "In dB, for every output">,
    Option<"preferInt16", "prefer-int16", "bool", "false",
           "Widen to int16 where an op has that kernel">
  ];
}

def PlanPrecisionPass : Pass<"tfl-plan-precision", "::mlir::ModuleOp"> {
  let summary = "Gives a float precision to the ops that are faster so";
  let description = [{
    The module has ranges and precisions, and is still float. A quick draft of
    it goes through `--tfl-get-alternative-subgraph`, `--tfl-compute-cost` and
    `--tfl-pick-subgraphs`, and their choice becomes each op's `tfl.precision`.
    Weights keep their bits.
  }];
  let options = [
    ListOption<"deviceSpecs", "device-specs", "std::string",
               "Built-in targets or target files">,
    ListOption<"pins", "pins", "std::string", "Each is PATTERN=DEVICE">,
    Option<"oneFile", "one-file", "bool", "true",
           "Choose only what the devices' own partitioners will do">,
    Option<"keepIntegers", "keep-integers", "bool", "false",
           "Only for a slow op that no accelerator runs in integers">
  ];
}

//===- Commands.h - litefit's commands, as a library ----------------------===//
//
// Each prints its warnings and errors on standard error, and its result on
// `out`. One that fails leaves no output file.
//
//===----------------------------------------------------------------------===//

#ifndef LITEFIT_DRIVER_COMMANDS_H
#define LITEFIT_DRIVER_COMMANDS_H

#include "Driver/Options.h"

namespace litefit {

LogicalResult compile(const CompileOptions &options, raw_ostream &out);
LogicalResult calibrate(const CalibrateOptions &options, raw_ostream &out);
/// Its reports are also written if it fails for `minSqnr`, which they explain.
LogicalResult compare(const CompareOptions &options, raw_ostream &out);
LogicalResult inspect(const InspectOptions &options, raw_ostream &out);

} // namespace litefit

#endif // LITEFIT_DRIVER_COMMANDS_H

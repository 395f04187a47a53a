//===- Calibrate.cpp - litefit calibrate ----------------------------------===//

#include "Driver/Commands.h"
#include "Driver/Job.h"
#include "Report/Text.h"
#include "Support/Files.h"

using namespace litefit;

LogicalResult litefit::calibrate(const CalibrateOptions &options,
                                 raw_ostream &out) {
  Job job;
  std::vector<std::string> inputs = options.samples.data.paths;
  inputs.push_back(options.model);
  if (failed(job.checkOutputs(options.output, inputs)))
    return failure();

  // The statistics are of the graph that `compile` will quantize.
  SimplifyOptions simplifyOptions = options.simplify;
  simplifyOptions.willQuantize = true;
  OwningOpRef<ModuleOp> module = job.readModel(options.model);
  if (!module || failed(simplify(*module, simplifyOptions)))
    return failure();
  FailureOr<Samples> samples = openSamples(*module, options.samples);
  if (failed(samples))
    return failure();
  FailureOr<Statistics> statistics =
      collectStatistics(*module, *samples, {.histograms = true});
  if (failed(statistics) ||
      failed(job.check(writeFile(options.output, [&](raw_ostream &os) {
        statistics->print(os);
        return llvm::Error::success();
      }))))
    return failure();

  out << "Wrote " << toPrintable(options.output) << ": "
      << formatCount(statistics->values.size(), "tensor") << " over "
      << formatCount(statistics->samples, "sample") << '\n';
  return success();
}

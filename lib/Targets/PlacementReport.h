//===- PlacementReport.h - Tells what will run where ----------------------===//

#ifndef LITEFIT_TARGETS_PLACEMENTREPORT_H
#define LITEFIT_TARGETS_PLACEMENTREPORT_H

#include "Targets/Partition.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

namespace litefit {

struct SubgraphRuns {
  /// By function. One that nothing calls is absent.
  llvm::DenseMap<mlir::Operation *, double> counts;
  /// Constants don't decide their trips, so they count as one.
  size_t uncountedLoops = 0;
};

/// What a platform's own partitioners will do with a model as it is. Totals
/// count each run of an op. The module and the platform must outlive the
/// report.
class PlacementReport {
public:
  PlacementReport(mlir::ModuleOp module, const Platform &platform,
                  const SubgraphRuns &counted);

  double getMicroseconds() const { return sum(&Partitioning::microseconds); }
  llvm::json::Object toJSON() const;

  /// Lists at most `mostReasons` of the ops that are off their device.
  void print(llvm::raw_ostream &out, size_t mostReasons = -1) const;

private:
  /// The accelerators, or else the processor.
  llvm::ArrayRef<Target> getTargets() const;
  llvm::StringRef getDeviceName(const PlacedOp &placed) const;
  size_t countPartitions() const;
  double sum(double Partitioning::*time) const;
  void printDevices(llvm::raw_ostream &out) const;
  void printOps(llvm::raw_ostream &out, llvm::StringRef heading,
                std::string PlacedOp::*text, size_t most) const;

  const Platform &platform;
  std::vector<Partitioning> subgraphs;
  /// By subgraph.
  std::vector<double> runs;
  size_t uncountedLoops;
};

std::string formatPredictedTime(double microseconds, bool estimated);

} // namespace litefit

#endif // LITEFIT_TARGETS_PLACEMENTREPORT_H

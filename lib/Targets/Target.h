//===- Target.h - What a device runs, and at what cost --------------------===//

#ifndef LITEFIT_TARGETS_TARGET_H
#define LITEFIT_TARGETS_TARGET_H

#include "mlir/IR/Operation.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <optional>
#include <string>

namespace litefit {

struct ArenaSizes;
struct KernelMemory;
struct TargetDescription;

/// How TFLite Micro was built: as its Python package is, or for a board.
enum class RuntimeBuild { Host, Board };

/// The rewrites that a target may allow.
enum class Rewrite {
#define REWRITE(enumerator, ...) enumerator,
#include "Targets/Rewrites.def"
};

llvm::ArrayRef<llvm::StringRef> getRewriteNames();
std::optional<Rewrite> symbolizeRewrite(llvm::StringRef name);

/// Which of the runs of ops that a device could take it does take, in each
/// subgraph.
struct PartitionRule {
  /// Only this many are taken, those with the most ops; 0 means all.
  unsigned maxPartitions = 0;
  /// A run of fewer ops is left to the CPU.
  unsigned minOps = 1;
  /// Whatever follows an op that the device refuses is left to the CPU too,
  /// unless that op only converts an input of the model.
  bool stopsAtFirstRefusal = false;
  /// Ops that run at load are taken only if all the subgraph's other ops are.
  bool unpacksOnlyIfWhole = false;
  /// In one file no op is kept off the device for the sake of speed.
  bool prefersDevice = false;
};

/// One condition of a row of `[[ops]]` that selects an op.
struct Check {
  /// Counted from 0, those of a target that is extended first.
  size_t row;
  llvm::StringRef key;
  /// Among the conditions under `key`.
  size_t index;
  bool holds;
};

/// A device, as its target file describes it. Cheap to copy, and safe to query
/// from any thread. Times are in microseconds.
class Target {
public:
  /// Loads a built-in target, whose name may be in any case and have `_` for
  /// `-`, or a target file.
  static llvm::Expected<Target> load(llvm::StringRef nameOrPath);
  static llvm::SmallVector<llvm::StringRef> getBuiltinNames();

  /// Whether `name` is the target's or the device's, however it is spelled.
  bool isCalled(llvm::StringRef name) const;
  /// As in `--target`: `ethos-u55`.
  llvm::StringRef getName() const;
  /// As in `tac.device`: `ETHOS_U55`, or `CPU` for any processor.
  llvm::StringRef getDeviceName() const;

  /// Whether this is a processor with its kernels, which runs what no
  /// accelerator takes and has nothing to fall back on itself.
  bool isProcessor() const;
  /// The processor beside this accelerator; a processor's is itself.
  Target getHost() const;
  bool isIntegerOnly() const;
  bool isMicrocontroller() const;
  /// Whether its runtime loads a model with the state of a fused recurrent op.
  bool loadsVariableTensors() const;
  /// Whether its limits were only read, and never tried on its compiler.
  bool isUnproven() const;
  /// Whether the costs were never measured. Say so wherever they are shown.
  bool hasEstimatedCosts() const;
  /// Where the costs came from, in a sentence.
  llvm::StringRef getCostSource() const;

  const PartitionRule &getPartitionRule() const;
  llvm::ArrayRef<Rewrite> getRewrites() const;
  bool allows(Rewrite rewrite) const {
    return llvm::is_contained(getRewrites(), rewrite);
  }

  /// The limit that keeps `op` off the device as it is, such as "needs
  /// stride_h <= 3, but stride_h is 4". Constants and terminators break none.
  /// Only the op, its types and the constants that it reads are looked at, so
  /// it need not be in a block.
  std::optional<std::string> findBrokenLimit(mlir::Operation *op) const;
  bool claims(mlir::Operation *op) const { return !findBrokenLimit(op); }
  /// Likewise, why the device would crash or be wrong if it took `op`.
  std::optional<std::string> findFault(mlir::Operation *op) const;
  /// The broken limit, or else the fault.
  std::optional<std::string> findUnsupportedReason(mlir::Operation *op) const;
  bool supports(mlir::Operation *op) const {
    return !findUnsupportedReason(op);
  }
  /// Every condition that `op` is held to.
  std::vector<Check> getChecks(mlir::Operation *op) const;

  /// Whether `op` unpacks a constant once, as the model is loaded. A delegate
  /// takes such an op along if it takes all that read the result.
  bool runsAtLoad(mlir::Operation *op) const;

  /// The time of one run of `op`, without the regions or functions it calls.
  /// Constants cost nothing, nor does an op that runs at load.
  double getOpCost(mlir::Operation *op) const;

  /// Whether the device itself can quantize, dequantize or requantize a tensor
  /// of type `from` to `to`, and how long that takes.
  bool supportsConversion(mlir::Type from, mlir::Type to) const;
  double getConversionCost(mlir::Type from, mlir::Type to) const;
  /// A change of type must save this many times what its conversions cost.
  double getConversionMargin() const;

  /// The time to move a tensor between the CPU and the device, either way.
  double getTransferCost(mlir::Type tensor) const;
  /// The time to start and finish one partition, transfers aside.
  double getPartitionCost() const;

  /// Null unless this is a processor whose runtime has an arena.
  const ArenaSizes *
  getArenaSizes(RuntimeBuild build = RuntimeBuild::Host) const;
  KernelMemory getKernelMemory(mlir::Operation *op,
                               RuntimeBuild build = RuntimeBuild::Host) const;

  bool operator==(const Target &) const = default;

private:
  explicit Target(std::shared_ptr<const TargetDescription> description)
      : description(std::move(description)) {}

  std::shared_ptr<const TargetDescription> description;
};

} // namespace litefit

#endif // LITEFIT_TARGETS_TARGET_H

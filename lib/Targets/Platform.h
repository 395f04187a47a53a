//===- Platform.h - A processor and the accelerators beside it ------------===//

#ifndef LITEFIT_TARGETS_PLATFORM_H
#define LITEFIT_TARGETS_PLATFORM_H

#include "Targets/Target.h"

namespace litefit {

/// What LiteRT runs a model with, unless told otherwise.
inline const std::string stockTarget = "xnnpack";

/// The devices that one model may run on.
class Platform {
public:
  /// Loads what `--target` or `device-specs=` lists. The CPU is the processor
  /// among them, else the first accelerator's host: LiteRT's kernels beside
  /// XNNPACK, a Cortex-M beside an Ethos-U. With no names it is `cpu` alone.
  static llvm::Expected<Platform> load(llvm::ArrayRef<std::string> names);

  /// The same, but with no names it is stock LiteRT on this processor.
  static llvm::Expected<Platform>
  loadOrStock(llvm::ArrayRef<std::string> names);

  /// The accelerators in the order given, then the CPU.
  llvm::ArrayRef<Target> getDevices() const { return devices; }
  llvm::ArrayRef<Target> getAccelerators() const {
    return getDevices().drop_back();
  }
  const Target &getCpu() const { return devices.back(); }

  /// Finds a device by its name or its device name; null if there is none.
  const Target *lookup(llvm::StringRef name) const;

  /// Whether the user named the processor. A host that is merely assumed may
  /// have custom ops that its target doesn't list.
  bool isCpuNamed() const { return cpuNamed; }

  /// Whether any of the devices is so.
  bool isIntegerOnly() const;
  bool isMicrocontroller() const;
  bool hasEstimatedCosts() const;

  /// On the first device that can convert a tensor of type `from` to `to`.
  double getConversionCost(mlir::Type from, mlir::Type to) const;

private:
  llvm::SmallVector<Target> devices;
  bool cpuNamed = false;
};

} // namespace litefit

#endif // LITEFIT_TARGETS_PLATFORM_H

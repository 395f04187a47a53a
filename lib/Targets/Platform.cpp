//===- Platform.cpp - A processor and the accelerators beside it ----------===//

#include "Targets/Platform.h"

#include "Support/Error.h"

using namespace litefit;

llvm::Expected<Platform> Platform::load(llvm::ArrayRef<std::string> names) {
  Platform platform;
  std::optional<Target> cpu;
  for (auto [i, name] : llvm::enumerate(names)) {
    // `cpu` is always there, and means whichever processor the others have.
    if (llvm::StringRef(name).equals_insensitive("cpu") ||
        llvm::is_contained(names.take_front(i), name))
      continue;
    llvm::Expected<Target> target = Target::load(name);
    if (!target)
      return target.takeError();
    if (target->isProcessor() && cpu)
      return makeError("targets '{0}' and '{1}' both describe the processor; "
                       "give one of them",
                       cpu->getName(), target->getName());
    if (platform.lookup(target->getName()))
      return makeError("two targets are named '{0}'; give one of them, or "
                       "change `name` in the file",
                       target->getName());
    if (target->isProcessor())
      cpu = *target;
    else
      platform.devices.push_back(*target);
  }
  platform.cpuNamed = cpu.has_value();
  if (!cpu && !platform.devices.empty())
    cpu = platform.devices.front().getHost();
  platform.devices.push_back(cpu ? *cpu : llvm::cantFail(Target::load("cpu")));
  return platform;
}

llvm::Expected<Platform>
Platform::loadOrStock(llvm::ArrayRef<std::string> names) {
  return load(names.empty() ? llvm::ArrayRef(stockTarget) : names);
}

double Platform::getConversionCost(mlir::Type from, mlir::Type to) const {
  // The CPU follows the accelerators.
  return llvm::find_if(getAccelerators(),
                       [&](const Target &device) {
                         return device.supportsConversion(from, to);
                       })
      ->getConversionCost(from, to);
}

const Target *Platform::lookup(llvm::StringRef name) const {
  const Target *found = llvm::find_if(
      devices, [&](const Target &device) { return device.isCalled(name); });
  return found == devices.end() ? nullptr : found;
}

bool Platform::isIntegerOnly() const {
  return llvm::any_of(devices, std::mem_fn(&Target::isIntegerOnly));
}

bool Platform::isMicrocontroller() const {
  return llvm::any_of(devices, std::mem_fn(&Target::isMicrocontroller));
}

bool Platform::hasEstimatedCosts() const {
  return llvm::any_of(devices, std::mem_fn(&Target::hasEstimatedCosts));
}

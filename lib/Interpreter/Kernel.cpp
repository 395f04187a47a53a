//===- Kernel.cpp - What an op's kernel implements ------------------------===//

#include "Interpreter/Kernel.h"

using namespace litefit;

char UnsupportedError::ID;

llvm::Expected<Shape> KernelSetup::readInts(unsigned index) {
  if (!operand(index).isInteger())
    return makeError("operand {0} must hold integers", index);
  llvm::Expected<Tensor> tensor = read(index);
  if (!tensor)
    return tensor.takeError();
  Shape values(tensor->size());
  for (auto [position, value] : llvm::enumerate(values))
    value = tensor->getInt(position);
  return values;
}

llvm::Error KernelSetup::requireFloats() const {
  for (unsigned index = 0; index < getNumOperands(); ++index)
    if (operand(index) && !operand(index).isFloat())
      return unsupported("operand " + llvm::Twine(index) +
                         " is neither float nor quantized");
  for (unsigned index = 0; index < getNumResults(); ++index)
    if (getResultKind(index) != ElementKind::F32)
      return unsupported("its result is neither float nor quantized");
  return llvm::Error::success();
}

void KernelRegistry::add(llvm::StringRef opName, Prepare prepare,
                         KernelTraits traits) {
  entries[opName] = {std::move(prepare), std::move(traits)};
}

const KernelRegistry::Entry *KernelRegistry::lookup(mlir::Operation *op) {
  static const KernelRegistry builtIn = [] {
    KernelRegistry registry;
#define KERNEL_FAMILY(Family) register##Family##Kernels(registry);
#include "Interpreter/Kernels/Families.def"
    return registry;
  }();
  auto found = builtIn.entries.find(op->getName().getStringRef());
  return found == builtIn.entries.end() ? nullptr : &found->second;
}

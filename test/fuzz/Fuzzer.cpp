//===- Fuzzer.cpp - What the fuzzers share --------------------------------===//

#include "Fuzzer.h"

#include "Flatbuffer/Import.h"
#include "Support/Parallel.h"
#include "llvm/Support/FileSystem.h"

#include <random>

using namespace litefit;
using namespace mlir;
namespace fs = llvm::sys::fs;

namespace {
struct ScratchFolder {
  ScratchFolder() {
    fuzz::require(!fs::createUniqueDirectory("litefit-fuzz", path),
                  "TMPDIR can be written");
  }
  ~ScratchFolder() { (void)fs::remove_directories(path); }
  SmallString<128> path;
};
} // namespace

std::string fuzz::getScratchPath(StringRef name) {
  static ScratchFolder folder;
  return (folder.path + "/" + name).str();
}

std::string fuzz::writeScratchFile(StringRef name, StringRef content) {
  std::string path = getScratchPath(name);
  std::error_code error;
  llvm::raw_fd_ostream(path, error) << content;
  return path;
}

std::unique_ptr<MLIRContext> fuzz::makeContext() {
  auto context =
      std::make_unique<MLIRContext>(MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  context->getDiagEngine().registerHandler([](Diagnostic &) {});
  return context;
}

OwningOpRef<ModuleOp> fuzz::import(StringRef content, MLIRContext *context) {
  return importModel(llvm::MemoryBuffer::getMemBufferCopy(content), context);
}

bool fuzz::isSmall(ModuleOp module) {
  auto isLarge = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    double elements = 1;
    for (int64_t size : tensor ? tensor.getShape() : ArrayRef<int64_t>())
      elements *= std::max<int64_t>(size, 1);
    return elements > 1 << 13;
  };
  auto check = [&](Operation *op) {
    auto function = dyn_cast<FunctionOpInterface>(op);
    return (function && llvm::any_of(function.getArgumentTypes(), isLarge)) ||
                   llvm::any_of(op->getResultTypes(), isLarge)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !module.walk(check).wasInterrupted();
}

void fuzz::require(bool holds, const char *claim) {
  if (holds)
    return;
  llvm::outs() << "It is not true that " << claim << ".\n";
  llvm::outs().flush();
  std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  if (size == 0)
    return -1;
  setWorkerCount(1);
  fuzz::run({data, size - 1}, data[size - 1]);
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

/// Moving the bytes of a binary format breaks its offsets, so most mutations
/// put a telling number in place of an aligned word: a size, an index, a float.
extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  std::minstd_rand random(seed);
  random.discard(1);
  bool isText = !StringRef(data, size).drop_back(size > 0).contains('\0');
  if (size < 8 || isText || random() % 4 == 0)
    return LLVMFuzzerMutate(data, size, maxSize);
  if (random() % 8 == 0) {
    data[size - 1] = random();
    return size;
  }
  constexpr uint32_t numbers[] = {
      0,          1,          2,          3,          4,          5,
      ~0U,        ~1U,        64,         0x10000,    0x40000000, 0x7fffffff,
      0x80000000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x7fc00000};
  char *place = data + random() % (size / 4) * 4;
  uint32_t word;
  std::memcpy(&word, place, 4);
  word = random() % 3 ? numbers[random() % std::size(numbers)]
                      : word + (random() % 2 ? 1 : -1);
  std::memcpy(place, &word, 4);
  return size;
}

//===- BufferAssignment.cpp - Lets values share memory --------------------===//
//
// Values get buffers, not offsets, so that one plan serves every input shape:
// a buffer grows to the largest value that it holds.
//
//===----------------------------------------------------------------------===//

#include "Interpreter/Plan.h"

#include <map>

using namespace litefit;

/// Unknown dimensions count as 1, which keeps the sizes in proportion.
static uint64_t estimateSize(mlir::Type type) {
  uint64_t size = 1;
  if (auto ranked = llvm::dyn_cast<mlir::RankedTensorType>(type))
    for (int64_t dim : ranked.getShape())
      size = llvm::SaturatingMultiply<uint64_t>(size, dim > 0 ? dim : 1);
  return size;
}

/// For each slot, the last step that needs its memory, through any view.
static std::vector<size_t> findLastUses(const FunctionPlan &plan) {
  std::vector<size_t> lastUses(plan.slots.size());
  for (auto [index, step] : llvm::enumerate(plan.steps))
    for (unsigned slot :
         llvm::concat<const unsigned>(step.operands, step.results))
      lastUses[plan.slots[slot].storage] = index;
  for (unsigned slot : plan.results)
    lastUses[plan.slots[slot].storage] = plan.steps.size();
  return lastUses;
}

/// Writing over an operand halves the memory that an op draws through the
/// cache.
static std::optional<unsigned> findDonor(const FunctionPlan &plan, size_t index,
                                         llvm::ArrayRef<size_t> lastUses) {
  const Step &step = plan.steps[index];
  if (step.action != Step::Action::Compute ||
      !step.kernels->getTraits().worksInPlace)
    return std::nullopt;
  for (unsigned operand : step.operands) {
    const Slot &slot = plan.slots[operand];
    auto isOtherView = [&](unsigned other) {
      return other != operand && plan.slots[other].storage == operand;
    };
    if (slot.storage == operand && lastUses[operand] == index &&
        !slot.constant && !slot.isVariable &&
        slot.type == plan.slots[step.results.front()].type &&
        llvm::none_of(step.operands, isOtherView))
      return operand;
  }
  return std::nullopt;
}

void litefit::assignBuffers(FunctionPlan &plan) {
  std::vector<size_t> lastUses = findLastUses(plan);
  // By size. Of equals the one freed last comes first, as it is still in cache.
  std::multimap<uint64_t, unsigned> idle;
  // The size of the buffer that each slot has yet to give back.
  std::vector<uint64_t> held(plan.slots.size());

  auto acquire = [&](unsigned index) {
    Slot &slot = plan.slots[index];
    if (slot.isVariable) {
      slot.buffer = plan.bufferCount++;
      return;
    }
    held[index] = estimateSize(slot.type);
    auto fitting = idle.lower_bound(held[index]);
    if (fitting == idle.end()) {
      slot.buffer = plan.bufferCount++;
      return;
    }
    std::tie(held[index], slot.buffer) = *fitting;
    idle.erase(fitting);
  };

  for (unsigned index = 0; index < plan.function.getNumArguments(); ++index)
    acquire(index);
  for (auto [index, step] : llvm::enumerate(plan.steps)) {
    step.donor = findDonor(plan, index, lastUses);
    for (unsigned result : step.results)
      if (plan.slots[result].storage == result)
        acquire(result);
    for (unsigned used : llvm::concat<unsigned>(step.results, step.operands)) {
      unsigned owner = plan.slots[used].storage;
      if (lastUses[owner] != index)
        continue;
      if (uint64_t size = std::exchange(held[owner], 0))
        idle.emplace_hint(idle.lower_bound(size), size,
                          plan.slots[owner].buffer);
    }
  }
}

//===- Problem.cpp - What a placement costs -------------------------------===//

#include "Place/Search/Problem.h"

#include "llvm/ADT/STLExtras.h"

using namespace litefit::place;

static uint64_t getPlaceBit(unsigned device, unsigned form) {
  static_assert(kMaxDevices * kMaxForms <= 64);
  return uint64_t(1) << (device * kMaxForms + form);
}

Residence::Residence(unsigned device, unsigned form, const Entries &entries)
    : places(getPlaceBit(device, form)), device(device), form(form),
      isInput(false), entries(entries) {}

double Residence::bring(const Problem::Tensor &tensor, unsigned toDevice,
                        unsigned toForm) {
  uint64_t bit = getPlaceBit(toDevice, toForm);
  if (places & bit)
    return 0;
  places |= bit;

  const Problem::Form &wanted = tensor.forms[toForm];
  bool writerSupplies =
      toForm == form ||
      (device != kHost && wanted.conversion[device] != kImpossible);
  bool convertsHere = (toDevice == device || !writerSupplies) &&
                      wanted.conversion[toDevice] != kImpossible;
  if (convertsHere)
    return wanted.conversion[toDevice] + bring(tensor, toDevice, form);
  if (toDevice == kHost)
    return wanted.transfer[device] + bring(tensor, device, toForm);
  return wanted.transfer[toDevice] + bring(tensor, kHost, toForm);
}

double Residence::bringToOutputs(const Problem::Tensor &tensor) {
  double cost = 0;
  for (unsigned returned : tensor.returnedForms)
    cost += bring(tensor, kHost, returned);
  return cost;
}

void Tally::add(const Problem &problem, const Problem::Node &node,
                const Problem::Alternative &choice,
                llvm::function_ref<Residence(unsigned)> get,
                llvm::function_ref<void(unsigned, const Residence &)> set) {
  const Problem::Device &device = problem.devices[choice.device];
  Entries entries = {};
  entries[choice.device] = choice.device != kHost;
  cost += choice.cost;

  for (auto [tensor, form] : llvm::zip_equal(node.inputs, choice.inputForms)) {
    Residence residence = get(tensor);
    if (device.mustLead && !residence.leadsTo(choice.device))
      cost = kImpossible;
    for (unsigned into = kHost + 1; into < problem.devices.size(); ++into)
      entries[into] =
          std::max(entries[into], residence.getEntries(into, choice.device));
    cost += residence.bring(problem.tensors[tensor], choice.device, form);
    set(tensor, residence);
  }

  unsigned &count = partitions[choice.device];
  count = std::max(count, entries[choice.device]);
  if (count > device.maxPartitions)
    cost = kImpossible;

  for (auto [tensor, form] :
       llvm::zip_equal(node.outputs, choice.outputForms)) {
    Residence residence(choice.device, form, entries);
    cost += residence.bringToOutputs(problem.tensors[tensor]);
    set(tensor, residence);
  }
}

double Tally::getTotal(const Problem &problem) const {
  double total = cost;
  for (auto [device, count] : llvm::zip_first(problem.devices, partitions))
    total += device.partitionPrice * count;
  return total;
}

std::pair<std::vector<Residence>, Tally>
litefit::place::getStart(const Problem &problem) {
  std::vector<bool> isWritten(problem.tensors.size());
  for (const Problem::Node &node : problem.nodes)
    for (unsigned tensor : node.outputs)
      isWritten[tensor] = true;

  std::vector<Residence> residences(problem.tensors.size());
  Tally tally;
  for (auto [index, tensor] : llvm::enumerate(problem.tensors))
    if (!isWritten[index])
      tally.cost += residences[index].bringToOutputs(tensor);
  return {std::move(residences), tally};
}

double litefit::place::evaluate(const Problem &problem,
                                llvm::ArrayRef<unsigned> choices) {
  auto [residences, tally] = getStart(problem);
  for (auto [node, choice] : llvm::zip_equal(problem.nodes, choices))
    tally.add(
        problem, node, node.alternatives[choice],
        [&](unsigned tensor) { return residences[tensor]; },
        [&](unsigned tensor, const Residence &now) {
          residences[tensor] = now;
        });
  return tally.getTotal(problem);
}

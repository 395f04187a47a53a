//===- Partitioners.cpp - Plans that the devices' partitioners follow -----===//
//
// Which partitions a device keeps depends on their sizes, which the search does
// not track. So it runs without those rules, the nodes of the partitions that
// would be left are barred from the device, and it runs again.
//
//===----------------------------------------------------------------------===//

#include "Place/Search/Picker.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace litefit::place;
using llvm::ArrayRef;

/// For each node on `device` the number of its partition, from 1; else 0.
/// Sets `isLeading` for the nodes that follow only such nodes.
static std::vector<unsigned> numberPartitions(const Problem &problem,
                                              ArrayRef<unsigned> choices,
                                              unsigned device,
                                              std::vector<bool> &isLeading) {
  struct Source {
    /// The first partition that a reader can be in.
    unsigned next = 1;
    bool isOnDevice = false, isLeading = true;
  };
  std::vector<Source> sources(problem.tensors.size());
  std::vector<unsigned> numbers;
  for (auto [node, choice] : llvm::zip_equal(problem.nodes, choices)) {
    bool isOnDevice = node.alternatives[choice].device == device;
    Source own{1, isOnDevice, isOnDevice};
    for (unsigned tensor : node.inputs) {
      const Source &input = sources[tensor];
      own.next =
          std::max(own.next, input.next + (input.isOnDevice && !isOnDevice));
      own.isLeading &= input.isLeading;
    }
    for (unsigned tensor : node.outputs)
      sources[tensor] = own;
    numbers.push_back(isOnDevice ? own.next : 0);
    isLeading.push_back(own.isLeading);
  }
  return numbers;
}

/// Bars from `device` the nodes that it would leave. Returns whether any is
/// new.
static bool barLeftovers(const Problem &problem, ArrayRef<unsigned> choices,
                         unsigned device, std::vector<unsigned> &barred) {
  const Problem::Device &rule = problem.devices[device];
  std::vector<bool> isLeading;
  std::vector<unsigned> numbers =
      numberPartitions(problem, choices, device, isLeading);
  std::vector<size_t> sizes(problem.nodes.size() + 1);
  for (auto [index, node] : llvm::enumerate(problem.nodes))
    if (numbers[index] && (isLeading[index] || !rule.mustLead))
      sizes[numbers[index]] += node.alternatives[choices[index]].opCount;

  auto largest = llvm::to_vector(llvm::seq(sizes.size()));
  llvm::sort(largest, [&](size_t a, size_t b) {
    return std::tie(sizes[b], a) < std::tie(sizes[a], b);
  });
  std::vector<bool> isKept(sizes.size());
  for (size_t number : ArrayRef(largest).take_front(rule.maxPartitions))
    isKept[number] = rule.minOps <= 1 || sizes[number] >= rule.minOps;

  bool changed = false;
  for (auto [index, number] : llvm::enumerate(numbers)) {
    if (!number || (isKept[number] && (isLeading[index] || !rule.mustLead)))
      continue;
    changed |= !(barred[index] & 1u << device);
    barred[index] |= 1u << device;
  }
  return changed;
}

/// Makes impossible what the partitioners would not do, unless that is all.
static void ruleOut(Problem::Node &node, unsigned barred, bool isOneFile) {
  auto isRuledOut = [&](const Problem::Alternative &choice) {
    return (barred & 1u << choice.device) ||
           (isOneFile && (choice.claimants & ~barred));
  };
  if (llvm::all_of(node.alternatives, isRuledOut))
    return;
  for (Problem::Alternative &choice : node.alternatives)
    if (isRuledOut(choice))
      choice.cost = kImpossible;
}

Solution litefit::place::pickForPartitioners(const Problem &problem,
                                             bool isOneFile) {
  constexpr unsigned kMaxRounds = 6;
  std::vector<unsigned> barred(problem.nodes.size());
  for (unsigned round = 0;; ++round) {
    Problem restricted = problem;
    for (auto [node, devices] : llvm::zip(restricted.nodes, barred))
      ruleOut(node, devices, isOneFile);
    if (isOneFile)
      for (Problem::Device &device : restricted.devices)
        device = {device.partitionPrice};

    Solution solution = pick(restricted);
    solution.isExact &= isOneFile || round == 0;
    if (solution.cost == kImpossible || round == kMaxRounds)
      return solution;
    bool changed = false;
    for (unsigned device = kHost + 1; device < problem.devices.size(); ++device)
      changed |= barLeftovers(problem, solution.choices, device, barred);
    if (!changed)
      return solution;
  }
}

//===- PickerTest.cpp - The picker against brute force --------------------===//

#include "Place/Search/Picker.h"

#include <gtest/gtest.h>

#include <random>

using namespace litefit::place;

namespace {

/// A branching graph with whole-number costs, so that sums are exact. Nodes
/// read from the last `reach` tensors, and alternative 0 is on the host.
Problem makeRandomProblem(unsigned seed, unsigned nodeCount, unsigned reach) {
  std::mt19937 engine(seed);
  auto below = [&](unsigned bound) -> unsigned { return engine() % bound; };

  Problem problem;
  problem.devices.resize(2 + below(2));
  for (Problem::Device &device : llvm::drop_begin(problem.devices)) {
    device.partitionPrice = below(30);
    device.mustLead = below(6) == 0;
    if (below(2))
      device.maxPartitions = 1 + below(2);
  }
  auto addTensor = [&] {
    Problem::Tensor &tensor = problem.tensors.emplace_back();
    tensor.forms.resize(2);
    for (Problem::Form &form : tensor.forms) {
      for (unsigned device = 0; device < problem.devices.size(); ++device) {
        form.transfer.push_back(device == kHost ? 0 : below(12));
        form.conversion.push_back(device == kHost || below(2) ? below(12)
                                                              : kImpossible);
      }
    }
    if (below(5) == 0)
      tensor.returnedForms.push_back(below(2));
    return problem.tensors.size() - 1;
  };

  addTensor();
  addTensor();
  for (unsigned index = 0; index < nodeCount; ++index) {
    Problem::Node &node = problem.nodes.emplace_back();
    unsigned known = problem.tensors.size();
    for (unsigned count = 1 + below(3); count > 0; --count)
      node.inputs.push_back(known - 1 - below(std::min(known, reach)));
    for (unsigned count = 1 + (below(4) == 0); count > 0; --count)
      node.outputs.push_back(addTensor());
    for (unsigned rank = 0, count = 1 + below(4); rank < count; ++rank) {
      Problem::Alternative &choice = node.alternatives.emplace_back();
      choice.device = rank ? below(problem.devices.size()) : kHost;
      choice.cost = below(choice.device == kHost ? 90 : 30);
      choice.inputForms.assign(node.inputs.size(), below(2));
      choice.outputForms.assign(node.outputs.size(), below(2));
    }
  }
  return problem;
}

double bruteForce(const Problem &problem, std::vector<unsigned> choices = {}) {
  if (choices.size() == problem.nodes.size())
    return evaluate(problem, choices);
  size_t count = problem.nodes[choices.size()].alternatives.size();
  double best = kImpossible;
  for (choices.push_back(0); choices.back() < count; ++choices.back())
    best = std::min(best, bruteForce(problem, choices));
  return best;
}

/// Builds graphs for a host and one accelerator that can't convert. Each
/// transfer costs 10 in form 0 and 40 in form 1, and each conversion 3.
struct Graph : Problem {
  Graph() {
    devices.resize(2);
    addTensor();
  }
  unsigned addTensor() {
    tensors.push_back(
        {{{{0, 10}, {3, kImpossible}}, {{0, 40}, {3, kImpossible}}}, {}});
    return tensors.size() - 1;
  }
  /// A node with one free alternative.
  unsigned add(llvm::SmallVector<unsigned, 2> inputs, unsigned device,
               unsigned form = 0) {
    Alternative only{device, 0, {}, {form}};
    only.inputForms.assign(inputs.size(), form);
    nodes.push_back({inputs, {addTensor()}, {only}});
    return tensors.size() - 1;
  }
  double getCost() const { return pick(*this).cost; }
};

TEST(Cost, ChargesTheModelsInputsAndOutputs) {
  Graph graph;
  unsigned result = graph.add({0}, 1);
  graph.tensors[result].returnedForms = {1};
  EXPECT_EQ(graph.getCost(), 10 + 10 + 3);
}

TEST(Cost, ReadersShareAConversionAndATransfer) {
  Graph graph;
  graph.add({0, 0}, 1, 1);
  graph.add({0}, 1, 1);
  graph.add({0}, kHost, 1);
  EXPECT_EQ(graph.getCost(), 3 + 40);
}

TEST(Cost, ADeviceThatConvertsTakesTheSmallForm) {
  Graph graph;
  graph.tensors[0].forms[1].conversion[1] = 1;
  graph.add({0}, 1, 1);
  EXPECT_EQ(graph.getCost(), 10 + 1);
}

TEST(Cost, ParallelBranchesShareAPartition) {
  Graph graph;
  graph.devices[1] = {/*partitionPrice=*/1000, /*maxPartitions=*/1};
  graph.add({0}, 1);
  graph.add({graph.add({0}, kHost)}, 1);
  EXPECT_EQ(graph.getCost(), 1000 + 10 + 10);
}

TEST(Cost, ADetourThroughTheHostMakesASecondPartition) {
  Graph graph;
  graph.devices[1].partitionPrice = 1000;
  unsigned first = graph.add({0}, 1);
  graph.add({first, graph.add({first}, kHost)}, 1);
  EXPECT_EQ(graph.getCost(), 2000 + 30);
  graph.devices[1].maxPartitions = 1;
  EXPECT_EQ(graph.getCost(), kImpossible);
}

TEST(Cost, ALeadingDeviceFollowsNoOtherNode) {
  Graph graph;
  graph.devices[1].mustLead = true;
  unsigned tail = graph.add({graph.add({0}, 1)}, kHost);
  EXPECT_EQ(graph.getCost(), 20);
  graph.add({tail}, 1);
  EXPECT_EQ(graph.getCost(), kImpossible);
}

/// A chain with a node for each letter. Those marked `a` may also run on the
/// accelerator, which claims them, and save `gain` there.
Graph makeChain(std::string_view kinds, double gain) {
  Graph graph;
  unsigned last = 0;
  for (char kind : kinds) {
    last = graph.add({last}, kHost);
    if (kind != 'a')
      continue;
    std::vector<Problem::Alternative> &choices =
        graph.nodes.back().alternatives;
    choices.push_back(choices.front());
    choices[0].cost = gain;
    choices[0].claimants = 1 << 1;
    choices[1].device = 1;
  }
  return graph;
}

using Choices = std::vector<unsigned>;

TEST(Partitioners, InOneFileADeviceTakesWhatItCanWhateverTheCost) {
  Graph graph = makeChain("aa", /*gain=*/1);
  EXPECT_EQ(pickForPartitioners(graph, false).choices, Choices({0, 0}));
  EXPECT_EQ(pickForPartitioners(graph, true).choices, Choices({1, 1}));
}

TEST(Partitioners, InOneFileTheLargestPartitionIsKeptAndNotTheBest) {
  Graph graph = makeChain("a-aa", /*gain=*/100);
  graph.devices[1].maxPartitions = 1;
  graph.nodes[0].alternatives[0].cost = 1000;
  EXPECT_EQ(pickForPartitioners(graph, false).choices, Choices({1, 0, 0, 0}));
  EXPECT_EQ(pickForPartitioners(graph, true).choices, Choices({0, 0, 1, 1}));
}

TEST(Partitioners, SmallPartitionsAndFollowersAreLeft) {
  for (bool isOneFile : {false, true}) {
    Graph graph = makeChain("a-aa", /*gain=*/100);
    graph.devices[1].minOps = 2;
    EXPECT_EQ(pickForPartitioners(graph, isOneFile).choices,
              Choices({0, 0, 1, 1}));
    graph.devices[1] = {.mustLead = true};
    EXPECT_EQ(pickForPartitioners(graph, isOneFile).choices,
              Choices({1, 0, 0, 0}));
  }
}

TEST(Picker, EqualsBruteForceOnRandomBranchingGraphs) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Problem problem = makeRandomProblem(seed, seed % 10, 2 + seed % 7);
    Solution solution = pick(problem);
    ASSERT_TRUE(solution.isExact) << "seed " << seed;
    ASSERT_EQ(solution.cost, bruteForce(problem)) << "seed " << seed;
    ASSERT_EQ(solution.cost, evaluate(problem, solution.choices));
  }
}

TEST(Picker, SaysWhenItApproximatesAndIsNoWorseThanTheHost) {
  unsigned approximated = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Problem problem = makeRandomProblem(seed, 8, 6);
    Solution solution = pick(problem, {.plans = 2, .openTensors = 2});
    ASSERT_EQ(solution.cost, evaluate(problem, solution.choices));
    ASSERT_LE(solution.cost, evaluate(problem, std::vector<unsigned>(8)));
    if (solution.isExact)
      ASSERT_EQ(solution.cost, bruteForce(problem)) << "seed " << seed;
    approximated += !solution.isExact;
  }
  EXPECT_GT(approximated, 100u);
}

TEST(Picker, SolvesVeryLongAndVeryWideGraphs) {
  constexpr unsigned kNodes = 20000;
  for (unsigned reach : {3u, kNodes}) {
    Problem problem = makeRandomProblem(1, kNodes, reach);
    for (Problem::Device &device : problem.devices)
      device = {/*partitionPrice=*/1};
    Solution solution = pick(problem, {.totalPlans = 0});
    EXPECT_EQ(solution.cost, evaluate(problem, solution.choices));
    EXPECT_LT(solution.cost, evaluate(problem, std::vector<unsigned>(kNodes)));
  }
}

} // namespace

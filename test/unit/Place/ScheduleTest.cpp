//===- ScheduleTest.cpp - Ordering for memory against brute force ---------===//

#include "Place/Search/Schedule.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

using namespace litefit::place;

namespace {

/// Step `i` writes buffer `i + 1`; buffer 0 is the input.
unsigned addStep(MemoryGraph &graph, llvm::SmallVector<unsigned, 2> reads,
                 uint64_t bytes) {
  unsigned written = graph.buffers.size();
  graph.buffers.push_back({bytes});
  graph.steps.push_back({reads, {written}});
  return written;
}

MemoryGraph makeRandomGraph(unsigned seed, unsigned stepCount) {
  std::mt19937 engine(seed);
  MemoryGraph graph{{{10}}, {}};
  for (unsigned known = 1; known <= stepCount; ++known) {
    unsigned first = engine() % known, second = engine() % known;
    addStep(graph, {first}, 1 + engine() % 100);
    if (second != first && engine() % 2)
      graph.steps.back().reads.push_back(second);
    graph.buffers.back().isKept = engine() % 6 == 0;
  }
  return graph;
}

std::vector<unsigned> getGivenOrder(const MemoryGraph &graph) {
  std::vector<unsigned> order(graph.steps.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

bool isValid(const MemoryGraph &graph, llvm::ArrayRef<unsigned> order) {
  std::vector<bool> isWritten(graph.buffers.size());
  isWritten[0] = true;
  for (unsigned step : order) {
    for (unsigned buffer : graph.steps[step].reads)
      if (!isWritten[buffer])
        return false;
    isWritten[step + 1] = true;
  }
  return order.size() == graph.steps.size() &&
         !llvm::is_contained(isWritten, false);
}

TEST(Schedule, CountsOperandsResultsScratchAndKeptBuffers) {
  MemoryGraph graph{{{10}}, {}};
  EXPECT_EQ(getPeakBytes(graph, {}), 10u);
  unsigned kept = addStep(graph, {0}, 5);
  addStep(graph, {addStep(graph, {kept}, 20)}, 30);
  EXPECT_EQ(getPeakBytes(graph, {0, 1, 2}), 50u);
  graph.buffers[kept].isKept = true;
  graph.steps[2].scratchBytes = 100;
  EXPECT_EQ(getPeakBytes(graph, {0, 1, 2}), 155u);
}

TEST(Schedule, EqualsBruteForceOnSmallGraphs) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    MemoryGraph graph = makeRandomGraph(seed, seed % 8);
    std::vector<unsigned> order = getGivenOrder(graph);
    uint64_t lowest = getPeakBytes(graph, order);
    while (std::next_permutation(order.begin(), order.end()))
      if (isValid(graph, order))
        lowest = std::min(lowest, getPeakBytes(graph, order));

    order = orderForLowPeak(graph);
    ASSERT_TRUE(isValid(graph, order)) << "seed " << seed;
    ASSERT_EQ(getPeakBytes(graph, order), lowest) << "seed " << seed;
  }
}

TEST(Schedule, LowersThePeakOfLargeGraphs) {
  for (unsigned stepCount : {150, 100000}) {
    MemoryGraph graph = makeRandomGraph(stepCount, stepCount);
    std::vector<unsigned> order = orderForLowPeak(graph);
    ASSERT_TRUE(isValid(graph, order));
    EXPECT_LT(getPeakBytes(graph, order),
              getPeakBytes(graph, getGivenOrder(graph)));
  }
}

TEST(Schedule, FinishesOneBranchBeforeTheNext) {
  constexpr unsigned kBranches = 500;
  MemoryGraph graph{{{1}}, {}};
  llvm::SmallVector<unsigned, 2> ends;
  for (unsigned branch = 0; branch < kBranches; ++branch)
    ends.push_back(addStep(graph, {0}, 1000));
  for (unsigned &end : ends)
    end = addStep(graph, {end}, 1);
  addStep(graph, ends, 1);
  EXPECT_EQ(getPeakBytes(graph, orderForLowPeak(graph)), 1000 + kBranches);
}

} // namespace

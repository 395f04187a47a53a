//===- AnnealingTest.cpp - The budget search against exhaustive search ----===//

#include "Budget/Annealing.h"

#include <gtest/gtest.h>
#include <optional>
#include <random>

using namespace litefit::budget;

/// A branching graph between float ends, with costs as uneven as a model's and
/// an accelerator that takes only some of its ops.
static Problem makeProblem(unsigned seed) {
  std::mt19937 random(seed);
  auto spread = [&](double decades) {
    return std::pow(10, decades * (random() / 0x1p32));
  };
  Problem problem;
  problem.sites.push_back({{9, Float, 1}});
  unsigned ops = 4 + seed % 3;
  for (unsigned op = 1; op <= ops; ++op) {
    double time = spread(2), weights = spread(3), loss = 1e-6 * spread(2);
    unsigned device = random() % 4 == 0;
    double narrow = time * (device ? 5 : 0.2 * spread(0.7));
    problem.sites.push_back(
        {{0, Narrow, device, {narrow, weights / 2, 330 * loss}},
         {1, Narrow, device, {narrow, weights, loss}},
         {2, Wide, 1, {time * spread(0.7), weights, loss}},
         {3, Float, 0, {time, weights, loss}},
         {4, Float, 0, {time, 4 * weights, 0}}});
  }
  for (unsigned producer = 0; producer <= ops; ++producer) {
    Edge edge = {producer, {(producer + 1) % (ops + 1)}};
    if (producer + 2 <= ops && random() % 2)
      edge.consumers.push_back(producer + 2 + random() % (ops - producer - 1));
    double size = spread(1.3);
    for (auto &row : edge.conversion)
      row.fill({size, 10});
    edge.crossing = {size / 4, 0};
    NoiseSource noise = {{edge.consumers.begin(), edge.consumers.end()}};
    noise.sites.push_back(producer);
    double loss = 1e-5 * spread(3);
    noise.loss = {loss, loss / 16384, 0};
    problem.edges.push_back(edge);
    problem.noises.push_back(noise);
  }
  return problem;
}

static std::vector<Cost> evaluateAll(const Problem &problem) {
  std::vector<Cost> costs;
  Assignment assignment(problem.sites.size());
  for (size_t carry = 0; carry < assignment.size();) {
    costs.push_back(evaluate(problem, assignment));
    for (carry = 0; carry < assignment.size() &&
                    ++assignment[carry] == problem.sites[carry].size();
         ++carry)
      assignment[carry] = 0;
  }
  return costs;
}

TEST(Annealing, IsWithinFivePercentOfExhaustiveSearch) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Problem problem = makeProblem(seed);
    std::vector<Cost> costs = evaluateAll(problem);
    // Limits taken from some assignment can be met.
    const Cost &some = costs[seed * 7919 % costs.size()];
    const Goal goals[] = {
        {{.time = 1}, 1.001 * some.loss},
        {{.time = 1}, costs.front().loss / 100},
        {{.time = 1}, 1.001 * some.loss, some.bytes + 1},
        {{.time = 1e-10, .loss = 1}, INFINITY, some.bytes + 1},
        {{.time = 1e-10, .loss = 1}, INFINITY, INFINITY, 1.001 * some.time}};
    for (const Goal &goal : goals) {
      double cheapest = INFINITY;
      for (const Cost &cost : costs)
        if (goal.isMet(cost))
          cheapest = std::min(cheapest, goal.getObjective(cost));
      Cost found = evaluate(problem, anneal(problem, goal));
      SCOPED_TRACE(testing::Message() << seed << ", goal " << &goal - goals);
      EXPECT_TRUE(goal.isMet(found));
      EXPECT_LE(goal.getObjective(found), 1.05 * cheapest);
    }
  }
}

TEST(Annealing, KeepsToTheSizeWhenBothLimitsCannotHold) {
  Problem problem = makeProblem(1);
  double bytes =
      1.5 * evaluate(problem, Assignment(problem.sites.size())).bytes;
  Goal goal = {{.time = 1}, /*maxLoss=*/0, bytes};
  EXPECT_LE(evaluate(problem, anneal(problem, goal)).bytes, bytes);
}

TEST(Annealing, ConsumersShareAConversion) {
  Problem problem;
  problem.sites = {{{0, Float, 0}}, {{0, Narrow, 1}}, {{0, Narrow, 1}}};
  Edge &edge = problem.edges.emplace_back(Edge{0, {1, 2}});
  edge.conversion[Float][Narrow].time = 3;
  edge.crossing = {0, 10};
  EXPECT_EQ(evaluate(problem, {0, 0, 0}).time, 13);
}

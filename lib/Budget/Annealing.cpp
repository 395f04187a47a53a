//===- Annealing.cpp - Chooses an option for each op, within limits -------===//
//
// This is a knapsack whose items interact: changing one op alone adds two
// conversions, and pays only when its neighbours change too. So a move gives a
// whole run of ops one precision, and worse moves are sometimes taken.
//
//===----------------------------------------------------------------------===//

#include "Budget/Annealing.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <optional>
#include <random>

using namespace litefit::budget;

/// Beyond this, large models get fewer moves for each op.
static constexpr size_t mostMoves = 3'000'000;
/// Keeps logarithms finite, and is above the drift of the running sums.
static constexpr double tiny = 1e-15;

static Cost getCost(const Problem &problem, const Assignment &assignment,
                    const Edge &edge) {
  const Option &from = problem.sites[edge.producer][assignment[edge.producer]];
  uint64_t widths = 1 << from.width, devices = uint64_t(1) << from.device;
  Cost cost;
  for (unsigned consumer : edge.consumers) {
    const Option &to = problem.sites[consumer][assignment[consumer]];
    if (!(std::exchange(widths, widths | 1 << to.width) >> to.width & 1))
      cost.add(edge.conversion[from.width][to.width]);
    if (!(std::exchange(devices, devices | uint64_t(1) << to.device) >>
              to.device &
          1))
      cost.time += edge.crossing[from.device] + edge.crossing[to.device];
  }
  return cost;
}

static Cost getCost(const Problem &problem, const Assignment &assignment,
                    const NoiseSource &noise) {
  Width narrowest = Float;
  for (unsigned site : noise.sites)
    narrowest =
        std::min(narrowest, problem.sites[site][assignment[site]].width);
  return {.loss = noise.loss[narrowest]};
}

Cost litefit::budget::evaluate(const Problem &problem,
                               const Assignment &assignment) {
  Cost total = problem.fixed;
  for (auto [options, chosen] : llvm::zip_equal(problem.sites, assignment))
    total.add(options[chosen].cost);
  for (const Edge &edge : problem.edges)
    total.add(getCost(problem, assignment, edge));
  for (const NoiseSource &noise : problem.noises)
    total.add(getCost(problem, assignment, noise));
  return total;
}

Problem litefit::budget::limitRam(Problem problem, double maxRam) {
  for (auto &options : problem.sites) {
    double least = INFINITY;
    for (const Option &option : options)
      least = std::min(least, option.ram);
    llvm::erase_if(options, [&](const Option &option) {
      return option.ram > std::max(least, maxRam);
    });
  }
  return problem;
}

/// In e-folds, so that limits of any unit weigh alike; 0 if the goal is met.
static double getExcess(const Goal &goal, const Cost &cost) {
  auto over = [](double value, double limit) {
    return value > limit ? std::log((value + tiny) / (limit + tiny)) : 0;
  };
  constexpr double beforeLoss = 100;
  return over(cost.loss, goal.maxLoss) +
         beforeLoss *
             (over(cost.bytes, goal.maxBytes) + over(cost.time, goal.maxTime));
}

static std::pair<double, double> getRank(const Goal &goal, const Cost &cost) {
  return {getExcess(goal, cost), goal.getObjective(cost)};
}

static std::optional<unsigned> findKind(llvm::ArrayRef<Option> options,
                                        unsigned kind) {
  for (auto [number, option] : llvm::enumerate(options))
    if (option.kind == kind)
      return number;
  return std::nullopt;
}

namespace {
class Annealer {
public:
  Annealer(const Problem &problem, const Goal &goal);
  Assignment run(size_t moves);

private:
  struct Change {
    unsigned site, previous;
  };

  void startUniform();
  void addLocalCost(unsigned site, double sign);
  void assign(unsigned site, unsigned option);
  void changeRun();
  void undoTo(size_t changes);
  double getScore(double strictness) const;
  /// Distributions differ between standard libraries; the engine doesn't.
  double drawFraction() { return (random() + 0.5) / 0x1p32; }

  const Problem &problem;
  const Goal &goal;
  std::vector<llvm::SmallVector<unsigned, 4>> edgesAt, noisesAt;
  Assignment assignment;
  Cost total;
  /// What has been done since the best assignment so far.
  std::vector<Change> history;
  std::mt19937 random;
};
} // namespace

Annealer::Annealer(const Problem &problem, const Goal &goal)
    : problem(problem), goal(goal), edgesAt(problem.sites.size()),
      noisesAt(problem.sites.size()) {
  auto note = [](llvm::SmallVectorImpl<unsigned> &list, unsigned number) {
    if (list.empty() || list.back() != number)
      list.push_back(number);
  };
  for (auto [number, edge] : llvm::enumerate(problem.edges)) {
    note(edgesAt[edge.producer], number);
    for (unsigned consumer : edge.consumers)
      note(edgesAt[consumer], number);
  }
  for (auto [number, noise] : llvm::enumerate(problem.noises))
    for (unsigned site : noise.sites)
      note(noisesAt[site], number);
}

/// Starts from the best of the assignments that use one kind wherever they can.
void Annealer::startUniform() {
  unsigned kinds = 1;
  for (const auto &options : problem.sites)
    for (const Option &option : options)
      kinds = std::max(kinds, option.kind + 1);
  for (unsigned kind : llvm::seq(kinds)) {
    Assignment uniform;
    for (const auto &options : problem.sites)
      uniform.push_back(findKind(options, kind).value_or(options.size() - 1));
    Cost cost = evaluate(problem, uniform);
    if (kind == 0 || getRank(goal, cost) < getRank(goal, total)) {
      assignment = std::move(uniform);
      total = cost;
    }
  }
}

void Annealer::addLocalCost(unsigned site, double sign) {
  total.add(problem.sites[site][assignment[site]].cost, sign);
  for (unsigned edge : edgesAt[site])
    total.add(getCost(problem, assignment, problem.edges[edge]), sign);
  for (unsigned noise : noisesAt[site])
    total.add(getCost(problem, assignment, problem.noises[noise]), sign);
}

void Annealer::assign(unsigned site, unsigned option) {
  addLocalCost(site, -1);
  history.push_back({site, std::exchange(assignment[site], option)});
  addLocalCost(site, 1);
}

/// Gives a run of sites one kind. Most runs are short.
void Annealer::changeRun() {
  size_t count = problem.sites.size(), first = random() % count;
  size_t length = std::pow(std::min<size_t>(count, 64) + 1,
                           drawFraction() * drawFraction());
  const auto &options = problem.sites[first];
  const Option &wanted = options[random() % options.size()];
  for (size_t site : llvm::seq(first, std::min(count, first + length))) {
    const auto &own = problem.sites[site];
    std::optional<unsigned> option = findKind(own, wanted.kind);
    // An op without weights has fewer kinds, and follows in width.
    for (unsigned other = 0; !option && other < own.size(); ++other)
      if (own[other].width == wanted.width)
        option = other;
    if (option && *option != assignment[site])
      assign(site, *option);
  }
}

void Annealer::undoTo(size_t changes) {
  for (; history.size() > changes; history.pop_back())
    assignment[history.back().site] = history.back().previous;
}

double Annealer::getScore(double strictness) const {
  return std::log(std::max(goal.getObjective(total), tiny)) +
         strictness * getExcess(goal, total);
}

Assignment Annealer::run(size_t moves) {
  startUniform();
  std::pair<double, double> best = getRank(goal, total);
  // One op is about this share of the objective.
  double share = 1.0 / problem.sites.size();
  for (size_t move : llvm::seq(moves)) {
    double progress = double(move) / moves;
    double temperature = 2 * share * std::pow(0.002, progress);
    double strictness = 0.3 * std::pow(100, progress);

    double before = getScore(strictness);
    Cost totalBefore = total;
    size_t changes = history.size();
    changeRun();
    // Giving up one op's precision often pays only with another's gain.
    if (random() % 2)
      changeRun();

    if (getRank(goal, total) < best) {
      best = getRank(goal, total);
      history.clear();
    } else if (getScore(strictness) - before >
               -temperature * std::log(drawFraction())) {
      undoTo(changes);
      total = totalBefore;
    }
  }
  undoTo(0);
  return assignment;
}

Assignment litefit::budget::anneal(const Problem &problem, const Goal &goal,
                                   unsigned movesPerSite) {
  if (problem.sites.empty())
    return {};
  return Annealer(problem, goal)
      .run(std::min(mostMoves, movesPerSite * problem.sites.size()));
}

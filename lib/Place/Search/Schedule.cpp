//===- Schedule.cpp - An order of steps that needs little memory ----------===//
//
// Starts from the better of the given order and a depth-first one, then
// reorders the windows of 64 steps that hold the peak. Within a window, what is
// live depends only on the set of steps that have run, so the search keeps the
// lowest peak for each such set.
//
//===----------------------------------------------------------------------===//

#include "Place/Search/Schedule.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace litefit::place;
using llvm::ArrayRef;

namespace {

constexpr size_t kWindow = 64;
/// The sets of steps that are kept at each position, and over all positions.
constexpr size_t kMostSets = 1024;
constexpr size_t kTotalSets = size_t(1) << 18;
constexpr unsigned kNone = ~0u;

/// Memory over time for one order.
struct Profile {
  Profile(const MemoryGraph &graph, ArrayRef<unsigned> order);

  uint64_t getPeak(size_t begin, size_t end) const {
    return *std::max_element(during.begin() + begin, during.begin() + end);
  }

  /// By position in the order.
  std::vector<uint64_t> before, during;
  /// By buffer: the position of the last step that touches it.
  std::vector<unsigned> lastUse;
};

/// A step of a window, in which a set of steps is a mask.
struct WindowStep {
  uint64_t needs = 0;
  uint64_t writtenBytes = 0;
  uint64_t scratchBytes = 0;
  /// (users, bytes) of each of its buffers that dies within the window.
  llvm::SmallVector<std::pair<uint64_t, uint64_t>, 3> dying;
};

struct Prefix {
  uint64_t done, live, peak;
  /// Its last step, and the shorter prefix before that.
  unsigned step, previous;
};

} // namespace

static auto getBuffers(const MemoryGraph::Step &step) {
  return llvm::concat<const unsigned>(step.reads, step.writes);
}

Profile::Profile(const MemoryGraph &graph, ArrayRef<unsigned> order)
    : lastUse(graph.buffers.size(), kNone) {
  uint64_t live = 0;
  for (const MemoryGraph::Buffer &buffer : graph.buffers)
    live += buffer.bytes;
  for (auto [position, step] : llvm::enumerate(order)) {
    for (unsigned buffer : getBuffers(graph.steps[step]))
      if (!graph.buffers[buffer].isKept)
        lastUse[buffer] = position;
    for (unsigned buffer : graph.steps[step].writes)
      live -= graph.buffers[buffer].bytes;
  }

  for (auto [position, step] : llvm::enumerate(order)) {
    before.push_back(live);
    for (unsigned buffer : graph.steps[step].writes)
      live += graph.buffers[buffer].bytes;
    during.push_back(live + graph.steps[step].scratchBytes);
    for (unsigned buffer : getBuffers(graph.steps[step]))
      if (lastUse[buffer] == position)
        live -= graph.buffers[buffer].bytes;
  }
  if (order.empty())
    during.push_back(live);
}

uint64_t litefit::place::getPeakBytes(const MemoryGraph &graph,
                                      ArrayRef<unsigned> order) {
  return *llvm::max_element(Profile(graph, order).during);
}

/// Finishes each branch before it starts the next.
static std::vector<unsigned> orderDepthFirst(const MemoryGraph &graph) {
  std::vector<unsigned> writers(graph.buffers.size(), kNone);
  std::vector<bool> isRead(graph.steps.size()), isSeen(graph.steps.size());
  for (auto [index, step] : llvm::enumerate(graph.steps)) {
    for (unsigned buffer : step.writes)
      writers[buffer] = index;
    for (unsigned buffer : step.reads)
      if (writers[buffer] != kNone)
        isRead[writers[buffer]] = true;
  }

  std::vector<unsigned> order;
  std::vector<std::pair<unsigned, unsigned>> stack;
  for (unsigned root = 0; root < graph.steps.size(); ++root) {
    if (!isRead[root])
      stack.push_back({root, 0});
    while (!stack.empty()) {
      auto &[step, nextRead] = stack.back();
      if (nextRead == graph.steps[step].reads.size()) {
        order.push_back(step);
        stack.pop_back();
        continue;
      }
      unsigned writer = writers[graph.steps[step].reads[nextRead++]];
      if (writer != kNone && !isSeen[writer]) {
        isSeen[writer] = true;
        stack.push_back({writer, 0});
      }
    }
  }
  return order;
}

static std::vector<WindowStep> describeWindow(const MemoryGraph &graph,
                                              const Profile &profile,
                                              ArrayRef<unsigned> window,
                                              size_t end) {
  llvm::DenseMap<unsigned, uint64_t> writers, users;
  for (auto [index, step] : llvm::enumerate(window)) {
    for (unsigned buffer : graph.steps[step].writes)
      writers[buffer] = uint64_t(1) << index;
    for (unsigned buffer : getBuffers(graph.steps[step]))
      users[buffer] |= uint64_t(1) << index;
  }

  std::vector<WindowStep> steps;
  for (unsigned index : window) {
    const MemoryGraph::Step &step = graph.steps[index];
    WindowStep &described = steps.emplace_back();
    described.scratchBytes = step.scratchBytes;
    for (unsigned buffer : step.reads)
      described.needs |= writers.lookup(buffer);
    for (unsigned buffer : step.writes)
      described.writtenBytes += graph.buffers[buffer].bytes;
    for (unsigned buffer : getBuffers(step))
      if (profile.lastUse[buffer] < end)
        described.dying.push_back({users[buffer], graph.buffers[buffer].bytes});
  }
  return steps;
}

/// The best `width` prefixes that are one step longer and peak below `toBeat`.
static std::vector<Prefix> extend(ArrayRef<Prefix> prefixes,
                                  ArrayRef<WindowStep> steps, uint64_t toBeat,
                                  size_t width) {
  std::vector<Prefix> longer;
  for (auto [previous, prefix] : llvm::enumerate(prefixes)) {
    for (auto [index, step] : llvm::enumerate(steps)) {
      uint64_t done = prefix.done | uint64_t(1) << index;
      if (done == prefix.done || (step.needs & ~prefix.done))
        continue;
      uint64_t live = prefix.live + step.writtenBytes;
      uint64_t peak = std::max(prefix.peak, live + step.scratchBytes);
      for (auto [users, bytes] : step.dying)
        if (!(users & ~done))
          live -= bytes;
      if (peak < toBeat)
        longer.push_back(
            {done, live, peak, unsigned(index), unsigned(previous)});
    }
  }
  llvm::sort(longer, [](const Prefix &a, const Prefix &b) {
    return std::tie(a.live, a.done, a.peak, a.previous) <
           std::tie(b.live, b.done, b.peak, b.previous);
  });
  auto isSameSet = [](const Prefix &a, const Prefix &b) {
    return a.done == b.done;
  };
  longer.erase(llvm::unique(longer, isSameSet), longer.end());
  longer.resize(std::min(longer.size(), width));
  return longer;
}

/// Reorders positions `begin` to `end` if that helps, and returns their peak.
static uint64_t improveWindow(const MemoryGraph &graph, const Profile &profile,
                              std::vector<unsigned> &order, size_t begin,
                              size_t end) {
  std::vector<unsigned> window(order.begin() + begin, order.begin() + end);
  std::vector<WindowStep> steps = describeWindow(graph, profile, window, end);
  uint64_t toBeat = profile.getPeak(begin, end);
  size_t width = std::clamp<size_t>(kTotalSets / order.size(), 2, kMostSets);

  std::vector<std::vector<Prefix>> levels = {{{0, profile.before[begin], 0}}};
  while (levels.size() <= steps.size()) {
    levels.push_back(extend(levels.back(), steps, toBeat, width));
    if (levels.back().empty())
      return toBeat;
  }
  for (unsigned length = steps.size(), index = 0; length > 0; --length) {
    const Prefix &prefix = levels[length][index];
    order[begin + length - 1] = window[prefix.step];
    index = prefix.previous;
  }
  return levels.back().front().peak;
}

/// Improves disjoint windows, the first of which ends at `firstEnd`, from the
/// highest down, until one that stays higher makes the rest pointless.
static void improveWindows(const MemoryGraph &graph,
                           std::vector<unsigned> &order, size_t firstEnd) {
  Profile profile(graph, order);
  std::vector<std::tuple<uint64_t, size_t, size_t>> windows;
  for (size_t begin = 0, end = firstEnd; begin < order.size();
       begin = end, end += kWindow) {
    end = std::min(end, order.size());
    windows.push_back({profile.getPeak(begin, end), begin, end});
  }
  llvm::sort(windows, std::greater());

  uint64_t reached = 0;
  for (auto [peak, begin, end] : windows)
    if (peak > reached)
      reached =
          std::max(reached, improveWindow(graph, profile, order, begin, end));
}

std::vector<unsigned>
litefit::place::orderForLowPeak(const MemoryGraph &graph) {
  auto indices = llvm::seq<unsigned>(graph.steps.size());
  std::vector<unsigned> given(indices.begin(), indices.end());
  uint64_t givenPeak = getPeakBytes(graph, given);

  std::vector<unsigned> order = orderDepthFirst(graph);
  if (getPeakBytes(graph, order) >= givenPeak)
    order = given;
  improveWindows(graph, order, kWindow);
  if (order.size() > kWindow)
    improveWindows(graph, order, kWindow / 2);
  return getPeakBytes(graph, order) < givenPeak ? order : given;
}

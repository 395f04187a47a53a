//===- Random.h - Seeded inputs for the numerical tests -------------------===//

#ifndef LITEFIT_TEST_UNIT_INTERPRETER_RANDOM_H
#define LITEFIT_TEST_UNIT_INTERPRETER_RANDOM_H

#include <random>
#include <vector>

namespace litefit {

class Random {
public:
  int64_t between(int64_t low, int64_t high) {
    return low + engine() % (high - low + 1);
  }

  /// Uniform within +-`limit`.
  std::vector<float> floats(size_t count, float limit = 1) {
    std::vector<float> values(count);
    for (float &value : values)
      value = limit * (engine() * 0x1p-31f - 1);
    return values;
  }

private:
  std::mt19937 engine{1};
};

} // namespace litefit

#endif // LITEFIT_TEST_UNIT_INTERPRETER_RANDOM_H

//===- Vector-inl.h - What the Highway loops share ------------------------===//

// Highway includes this once for each instruction set.
#if defined(LITEFIT_INTERPRETER_NUMERICS_VECTOR_INL_H) ==                      \
    defined(HWY_TARGET_TOGGLE)
#ifdef LITEFIT_INTERPRETER_NUMERICS_VECTOR_INL_H
#undef LITEFIT_INTERPRETER_NUMERICS_VECTOR_INL_H
#else
#define LITEFIT_INTERPRETER_NUMERICS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace litefit::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag floatTag;

HWY_INLINE Floats splat(float value) { return hn::Set(floatTag, value); }

HWY_INLINE float sumLanes(Floats vector) {
  return hn::GetLane(hn::SumOfLanes(floatTag, vector));
}

HWY_INLINE Floats clamp(Floats vector, Floats min, Floats max) {
  // In this order x86 lets a NaN through.
  return hn::Min(max, hn::Max(min, vector));
}

/// Moves all lanes of a vector.
struct AllLanes {
  HWY_INLINE Floats load(const float *from) const {
    return hn::LoadU(floatTag, from);
  }
  HWY_INLINE void store(Floats vector, float *to) const {
    hn::StoreU(vector, floatTag, to);
  }
  HWY_INLINE Floats select(Floats inside, Floats outside) const {
    return inside;
  }
};

/// Moves the first lanes of a vector; the others load as zero.
struct FirstLanes {
  size_t count;

  HWY_INLINE Floats load(const float *from) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    float lanes[hn::MaxLanes(floatTag)] = {};
    std::copy_n(from, count, lanes);
    return hn::LoadU(floatTag, lanes);
#else
    return hn::MaskedLoad(hn::FirstN(floatTag, count), floatTag, from);
#endif
  }
  HWY_INLINE void store(Floats vector, float *to) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    float lanes[hn::MaxLanes(floatTag)];
    hn::StoreU(vector, floatTag, lanes);
    std::copy_n(lanes, count, to);
#else
    hn::BlendedStore(vector, hn::FirstN(floatTag, count), floatTag, to);
#endif
  }
  HWY_INLINE Floats select(Floats inside, Floats outside) const {
    return hn::IfThenElse(hn::FirstN(floatTag, count), inside, outside);
  }
};

/// Calls `body(lanes, index)` for each vector of `count` elements.
template <typename Body>
HWY_INLINE void forEachVector(size_t count, const Body &body) {
  const size_t width = hn::Lanes(floatTag);
  size_t index = 0;
  for (; index + width <= count; index += width)
    body(AllLanes(), index);
  if (index < count)
    body(FirstLanes{count - index}, index);
}

template <typename Function>
HWY_INLINE void transform(const float *values, size_t count, float *out,
                          const Function &function) {
  forEachVector(count, [=](auto lanes, size_t index) {
    lanes.store(function(lanes.load(values + index)), out + index);
  });
}

} // namespace litefit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // LITEFIT_INTERPRETER_NUMERICS_VECTOR_INL_H

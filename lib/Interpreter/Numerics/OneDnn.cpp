//===- OneDnn.cpp - The primitives that come from oneDNN ------------------===//
//
// The only file that calls oneDNN. Versions 2 and 3 both serve.
//
//===----------------------------------------------------------------------===//

#include "Interpreter/Numerics/OneDnn.h"

#include "Interpreter/Numerics/Gemm.h"
#include "Interpreter/Numerics/TrainableConvolution.h"
#include "Support/Error.h"

#include <dlfcn.h>
#include <dnnl.hpp>

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

using namespace litefit;
using dnnl::memory;
using Layout = memory::format_tag;

namespace {

/// Holds oneDNN to the calling thread, and flushes denormals as XNNPACK does:
/// the weights of dead channels make them, and each costs a hundred cycles.
class ComputeScope {
public:
  ComputeScope() {
    // Whichever OpenMP runtime oneDNN brought, if it was built for one.
    static auto *setThreads = reinterpret_cast<void (*)(int)>(
        dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
    if (setThreads)
      setThreads(1);
  }

#ifdef __SSE2__
private:
  struct FlushDenormals {
    FlushDenormals() {
      _mm_setcsr(saved | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    }
    ~FlushDenormals() { _mm_setcsr(saved); }
    unsigned saved = _mm_getcsr();
  } flush;
#endif
};

/// A primitive from one NHWC image to another.
class Primitive final : public WindowOperation {
public:
  using Arguments = std::unordered_map<int, memory>;

  Primitive(const dnnl::primitive_desc &descriptor, Arguments constants)
      : primitive(descriptor), source(descriptor.src_desc()),
        destination(descriptor.dst_desc()),
        scratchpad(descriptor.scratchpad_desc()),
        constants(std::move(constants)) {}

  size_t getScratchBytes() const override { return scratchpad.get_size(); }
  void run(const float *input, float *output, void *scratch) const override;

private:
  dnnl::primitive primitive;
  memory::desc source, destination, scratchpad;
  Arguments constants;
};

} // namespace

static const dnnl::engine &getEngine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

static dnnl::stream &getStream() {
  static thread_local dnnl::stream stream(getEngine());
  return stream;
}

static memory::desc describe(const memory::dims &dims, Layout layout) {
  return {dims, memory::data_type::f32, layout};
}

static memory wrap(const memory::desc &descriptor, const void *data) {
  return {descriptor, getEngine(), const_cast<void *>(data)};
}

static memory copyInto(const memory::desc &layout, memory source) {
  memory copy(layout, getEngine());
  dnnl::reorder(source, copy).execute(getStream(), source, copy);
  return copy;
}

void Primitive::run(const float *input, float *output, void *scratch) const {
  ComputeScope scope;
  Arguments arguments = constants;
  arguments[DNNL_ARG_SRC] = wrap(source, input);
  arguments[DNNL_ARG_DST] = wrap(destination, output);
  if (getScratchBytes())
    arguments[DNNL_ARG_SCRATCHPAD] = wrap(scratchpad, scratch);
  primitive.execute(getStream(), arguments);
}

namespace {

/// A `WindowShape` in oneDNN's terms.
struct Geometry {
  explicit Geometry(const WindowShape &shape) {
    const WindowAxis &h = shape.height, &w = shape.width;
    source = describe({shape.batch, shape.inputChannels, h.input, w.input},
                      Layout::nhwc);
    destination = describe(
        {shape.batch, shape.outputChannels, h.output, w.output}, Layout::nhwc);
    size = {h.size, w.size};
    strides = {h.stride, w.stride};
    gaps = {h.dilation - 1, w.dilation - 1};
    before = {h.padding, w.padding};
    after = {h.getEndPadding(), w.getEndPadding()};
  }

  memory::desc source, destination;
  memory::dims size, strides, gaps, before, after;
};

} // namespace

#if DNNL_VERSION_MAJOR >= 3
using PoolingForward = dnnl::pooling_forward;

template <typename Operation, typename... Parameters>
static typename Operation::primitive_desc
describeInference(const dnnl::primitive_attr &attributes,
                  const Parameters &...parameters) {
  return typename Operation::primitive_desc(getEngine(),
                                            dnnl::prop_kind::forward_inference,
                                            parameters..., attributes);
}

template <typename Operation, typename... Parameters>
static typename Operation::primitive_desc
describeBackward(const dnnl::primitive_attr &attributes,
                 const dnnl::convolution_forward::primitive_desc &forward,
                 const Parameters &...parameters) {
  return {getEngine(), parameters..., forward, attributes};
}

static void appendClip(dnnl::post_ops &ops, Interval bounds) {
  ops.append_eltwise(dnnl::algorithm::eltwise_clip, bounds.min, bounds.max);
}
#else
using PoolingForward = dnnl::pooling_v2_forward;

template <typename Operation, typename... Parameters>
static typename Operation::primitive_desc
describeInference(const dnnl::primitive_attr &attributes,
                  const Parameters &...parameters) {
  return typename Operation::primitive_desc(
      {dnnl::prop_kind::forward_inference, parameters...}, attributes,
      getEngine());
}

template <typename Operation, typename... Parameters>
static typename Operation::primitive_desc
describeBackward(const dnnl::primitive_attr &attributes,
                 const dnnl::convolution_forward::primitive_desc &forward,
                 const Parameters &...parameters) {
  return {typename Operation::desc(parameters...), attributes, getEngine(),
          forward};
}

static void appendClip(dnnl::post_ops &ops, Interval bounds) {
  ops.append_eltwise(/*scale=*/1, dnnl::algorithm::eltwise_clip, bounds.min,
                     bounds.max);
}
#endif

static dnnl::primitive_attr makeAttributes(Interval bounds = {}) {
  dnnl::primitive_attr attributes;
  // With scratch from the caller, threads can share a primitive.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (bounds != Interval()) {
    dnnl::post_ops clip;
    appendClip(clip, bounds);
    attributes.set_post_ops(clip);
  }
  return attributes;
}

static memory::desc describeWeights(const WindowShape &shape, int64_t groups,
                                    bool anyLayout) {
  memory::dims dims = {shape.outputChannels / groups,
                       shape.inputChannels / groups, shape.height.size,
                       shape.width.size};
  if (groups == 1)
    return describe(dims, anyLayout ? Layout::any : Layout::ohwi);
  dims.insert(dims.begin(), groups);
  return describe(dims, anyLayout ? Layout::any : Layout::gohwi);
}

std::unique_ptr<WindowOperation>
litefit::planOneDnnConvolution(const WindowShape &shape,
                               const Filter &filter) try {
  ComputeScope scope;
  Geometry geometry(shape);
  memory::desc bias;
  if (filter.bias)
    bias = describe({shape.outputChannels}, Layout::x);
  dnnl::primitive_desc descriptor =
      describeInference<dnnl::convolution_forward>(
          makeAttributes(filter.bounds), dnnl::algorithm::convolution_direct,
          geometry.source,
          describeWeights(shape, filter.groups, /*anyLayout=*/true), bias,
          geometry.destination, geometry.strides, geometry.gaps,
          geometry.before, geometry.after);
  if (llvm::StringRef(descriptor.impl_info_str()).contains("ref"))
    return nullptr;

  Primitive::Arguments constants;
  constants[DNNL_ARG_WEIGHTS] =
      copyInto(descriptor.weights_desc(),
               wrap(describeWeights(shape, filter.groups, /*anyLayout=*/false),
                    filter.weights));
  if (filter.bias) {
    memory &copy = constants[DNNL_ARG_BIAS] = memory(bias, getEngine());
    std::copy_n(filter.bias, shape.outputChannels,
                static_cast<float *>(copy.get_data_handle()));
  }
  return std::make_unique<Primitive>(descriptor, std::move(constants));
} catch (const dnnl::error &) {
  return nullptr;
}

namespace {

class OneDnnTrainable final : public TrainableConvolution {
public:
  OneDnnTrainable(const WindowShape &shape, int64_t groups);

  void setWeights(const float *weights, const float *bias) override {
    ComputeScope scope;
    forward.reorder(wrap(plain, weights), forward.weights);
    backwardData.reorder(wrap(plain, weights), backwardData.weights);
    std::copy_n(bias, biases.size(), biases.begin());
  }
  void run(const float *input, float *output) const override {
    forward.run({{DNNL_ARG_SRC, wrap(geometry.source, input)},
                 {DNNL_ARG_WEIGHTS, forward.weights},
                 {DNNL_ARG_BIAS, wrap(biasLayout, biases.data())},
                 {DNNL_ARG_DST, wrap(geometry.destination, output)}});
  }
  void getInputGradient(const float *gradient, float *input) const override {
    backwardData.run({{DNNL_ARG_DIFF_DST, wrap(geometry.destination, gradient)},
                      {DNNL_ARG_WEIGHTS, backwardData.weights},
                      {DNNL_ARG_DIFF_SRC, wrap(geometry.source, input)}});
  }
  void getWeightGradients(const float *input, const float *gradient,
                          float *packed, float *bias) const override {
    backwardWeights.run(
        {{DNNL_ARG_SRC, wrap(geometry.source, input)},
         {DNNL_ARG_DIFF_DST, wrap(geometry.destination, gradient)},
         {DNNL_ARG_DIFF_WEIGHTS, wrap(packedLayout, packed)},
         {DNNL_ARG_DIFF_BIAS, wrap(biasLayout, bias)}});
  }
  size_t getPackedSize() const override {
    return packedLayout.get_size() / sizeof(float);
  }
  void unpack(const float *packed, float *weights) const override {
    ComputeScope scope;
    backwardWeights.reorder(wrap(packedLayout, packed), wrap(plain, weights));
  }

private:
  /// A primitive, and the conversion between its weights and plain ones.
  struct Kernel {
    Kernel() = default;
    Kernel(const dnnl::primitive_desc &descriptor, const memory::desc &from,
           const memory::desc &to)
        : primitive(descriptor), scratchpad(descriptor.scratchpad_desc()),
          conversion({getEngine(), from, getEngine(), to}) {}

    void reorder(memory from, memory to) const {
      conversion.execute(getStream(), from, to);
    }
    void run(Primitive::Arguments arguments) const {
      ComputeScope scope;
      if (scratchpad.get_size())
        arguments[DNNL_ARG_SCRATCHPAD] = memory(scratchpad, getEngine());
      primitive.execute(getStream(), arguments);
    }

    dnnl::primitive primitive;
    memory::desc scratchpad;
    dnnl::reorder conversion;
    memory weights;
  };

  Geometry geometry;
  memory::desc plain, biasLayout, packedLayout;
  Kernel forward, backwardData, backwardWeights;
  std::vector<float> biases;
};

} // namespace

OneDnnTrainable::OneDnnTrainable(const WindowShape &shape, int64_t groups)
    : geometry(shape),
      plain(describeWeights(shape, groups, /*anyLayout=*/false)),
      biasLayout(describe({shape.outputChannels}, Layout::x)),
      biases(shape.outputChannels) {
  constexpr auto direct = dnnl::algorithm::convolution_direct;
  const auto &[source, result, size, strides, gaps, before, after] = geometry;
  memory::desc any = describeWeights(shape, groups, /*anyLayout=*/true);
  auto ahead = describeInference<dnnl::convolution_forward>(
      makeAttributes(), direct, source, any, biasLayout, result, strides, gaps,
      before, after);
  auto toData = describeBackward<dnnl::convolution_backward_data>(
      makeAttributes(), ahead, direct, source, any, result, strides, gaps,
      before, after);
  auto toWeights = describeBackward<dnnl::convolution_backward_weights>(
      makeAttributes(), ahead, direct, source, any, biasLayout, result, strides,
      gaps, before, after);

  forward = {ahead, plain, ahead.weights_desc()};
  forward.weights = {ahead.weights_desc(), getEngine()};
  backwardData = {toData, plain, toData.weights_desc()};
  backwardData.weights = {toData.weights_desc(), getEngine()};
  packedLayout = toWeights.diff_weights_desc();
  backwardWeights = {toWeights, packedLayout, plain};
}

std::unique_ptr<TrainableConvolution>
TrainableConvolution::plan(const WindowShape &shape, int64_t groups) try {
  if (!shape.height.isOrdinary() || !shape.width.isOrdinary())
    return nullptr;
  ComputeScope scope;
  return std::make_unique<OneDnnTrainable>(shape, groups);
} catch (const dnnl::error &) {
  return nullptr;
}

llvm::Expected<std::unique_ptr<WindowOperation>>
litefit::planPooling(const WindowShape &shape, Pooling pooling) try {
  ComputeScope scope;
  Geometry geometry(shape);
  dnnl::primitive_desc descriptor = describeInference<PoolingForward>(
      makeAttributes(),
      pooling == Pooling::Maximum
          ? dnnl::algorithm::pooling_max
          : dnnl::algorithm::pooling_avg_exclude_padding,
      geometry.source, geometry.destination, geometry.strides, geometry.size,
      geometry.gaps, geometry.before, geometry.after);
  return std::make_unique<Primitive>(descriptor, Primitive::Arguments());
} catch (const dnnl::error &error) {
  return makeError("oneDNN {0}", error.what());
}

void litefit::multiply(const Matmul &product, Strided<const float> a,
                       Strided<const float> b, Strided<float> c, float factor) {
  auto [m, n, k, transposeA, transposeB, accumulate] = product;
  if (m == 0 || n == 0 || k == 0) {
    for (int64_t row = 0; row < m && !accumulate; ++row)
      std::fill_n(c.data + row * c.stride, n, 0.0f);
    return;
  }
  ComputeScope scope;
  if (dnnl::sgemm(transposeA ? 'T' : 'N', transposeB ? 'T' : 'N', m, n, k,
                  factor, a.data, a.stride, b.data, b.stride, accumulate,
                  c.data, c.stride) != dnnl::status::success)
    llvm::report_bad_alloc_error("no memory for a matrix product");
}

void litefit::multiply(const Matmul &product, const float *a, const float *b,
                       float *c) {
  multiply(product, {a, product.transposeA ? product.m : product.k},
           {b, product.transposeB ? product.k : product.n}, {c, product.n});
}

// Describes a Product to oneDNN, and runs the kernel that it picks.
#include "dnnl/adapter.h"

#include <pthread.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

#include "dnnl/releases.h"

// From <omp.h>, which is each compiler's own, so that clang-tidy would not find GCC's.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int threads);
extern "C" int omp_pause_resource_all(int kind);

namespace minirt::kernels::onednn {
namespace {

using Layout = dnnl::memory::desc;
constexpr auto kFloat = dnnl::memory::data_type::f32;

/// oneDNN takes its thread count from OpenMP, where the application may have set one of its own.
class ThreadCount {
 public:
  explicit ThreadCount(int threads) { omp_set_num_threads(threads); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

/// A forked child would wait for ever for OpenMP's threads. Once they are let go, each process starts its own.
[[gnu::constructor]] void release_threads_at_fork() {
  constexpr int kPauseSoft = 1;
  pthread_atfork([] { omp_pause_resource_all(kPauseSoft); }, nullptr, nullptr);
}

Layout dense(const Extents& extents, bool channels_last = false) {
  std::vector<std::size_t> order(extents.size());
  std::iota(order.begin(), order.end(), 0);
  if (channels_last) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  Extents strides(extents.size());
  std::int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= extents[*axis++]) strides[*axis] = stride;
  return {extents, kFloat, strides};
}

/// oneDNN has other kernels for one group than for none.
Extents weight_extents(const Product& product) {
  const bool has_one_group = !product.window.empty() && product.weight.front() == 1;
  return {product.weight.begin() + (has_one_group ? 1 : 0), product.weight.end()};
}

/// False if oneDNN lacks the function.
bool append(dnnl::post_ops& post_ops, const Unary& function) {
  using enum dnnl::algorithm;
  const auto [op, alpha, beta] = function;
  const auto as = [&](dnnl::algorithm algorithm, float first = 0, float second = 0) {
    return append_function(post_ops, algorithm, first, second);
  };
  switch (op) {
    case UnaryOp::Relu:
      return as(eltwise_relu);
    case UnaryOp::LeakyRelu:
      return as(eltwise_relu, alpha);
    case UnaryOp::Clip:
      return alpha <= beta && as(eltwise_clip, alpha, beta);
    case UnaryOp::Affine:
      return as(eltwise_linear, alpha, beta);
    case UnaryOp::HardSigmoid:
      return as(eltwise_linear, alpha, beta) && as(eltwise_clip, 0, 1);
    case UnaryOp::HardSwish:  // oneDNN 2 has only these constants.
      return alpha == 1.0F / 6 && beta == 0.5F && as(eltwise_hardswish, alpha, beta);
    case UnaryOp::Sigmoid:
      return as(eltwise_logistic);
    case UnaryOp::Swish:
      return as(eltwise_swish, alpha);
    case UnaryOp::Tanh:
      return as(eltwise_tanh);
    case UnaryOp::Gelu:
      return as(eltwise_gelu_erf);
    case UnaryOp::GeluTanh:
      return as(eltwise_gelu_tanh);
    default:
      return false;
  }
}

/// The same in every process, since a cache folder finds packed weights by it.
std::size_t digest_of(const Layout& layout) {
  std::string text;
  for (const Extents& list : describe(layout)) {
    for (const std::int64_t number : list) text += std::to_string(number) + ',';
    text += ';';
  }
  return std::hash<std::string>()(text);
}

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

/// With oneDNN's own scratch space, a primitive may run only on the thread that made it.
dnnl::primitive_attr with_user_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

struct Choice {
  dnnl::primitive_desc kernel;
  /// oneDNN's number for the residual among the arguments, or 0.
  int residual_argument = 0;

  bool has_in_name(std::string_view part) const {
    return kernel && std::string_view(kernel.impl_info_str()).find(part) != std::string_view::npos;
  }
  bool is_fast() const { return kernel && !std::string_view(kernel.impl_info_str()).starts_with("ref"); }
};

Choice choose_kernel(const Product& product, std::size_t post_op_count) {
  const bool is_conv = !product.window.empty();
  const Layout x = dense(product.x, is_conv);
  const Layout y = dense(product.y, is_conv);
  const Layout weight(weight_extents(product), kFloat, dnnl::memory::format_tag::any);
  Extents bias_extents(is_conv ? 1 : product.y.size(), 1);
  bias_extents.back() = is_conv ? product.y[1] : product.y.back();
  const Layout bias = product.has_bias ? dense(bias_extents) : Layout();

  Choice choice;
  dnnl::post_ops post_ops;
  for (std::size_t index = 0; index < post_op_count; ++index) {
    if (product.post_ops[index].adds_residual) {
      choice.residual_argument = DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops.len()) | DNNL_ARG_SRC_1;
      post_ops.append_binary(dnnl::algorithm::binary_add, y);
    } else if (!append(post_ops, product.post_ops[index].function)) {
      return {};
    }
  }
  dnnl::primitive_attr attributes = with_user_scratch();
  attributes.set_post_ops(post_ops);
  if (!is_conv) {
    choice.kernel = find_kernel<dnnl::matmul>(engine(), attributes, x, weight, bias, y);
    return choice;
  }

  Extents strides, gaps, pads_begin, pads_end;
  for (const WindowAxis& axis : product.window) {
    strides.push_back(axis.stride);
    gaps.push_back(axis.dilation - 1);
    pads_begin.push_back(axis.pad_begin);
    pads_end.push_back(axis.pad_end);
  }
  choice.kernel = find_kernel<dnnl::convolution_forward>(engine(), attributes, dnnl::prop_kind::forward_inference,
                                                         dnnl::algorithm::convolution_direct, x, weight, bias, y,
                                                         strides, gaps, pads_begin, pads_end);
  // Two kernels accept the residual and then add the wrong elements. The one by GEMM goes by the channel alone. And a
  // single pixel passes for one number for each channel, which the depthwise one for AVX-512 gets wrong beyond 16.
  const bool is_one_pixel = y.get_size() == product.y[1] * sizeof(float);
  return choice.residual_argument != 0 && (choice.has_in_name("gemm") || is_one_pixel) ? Choice() : choice;
}

class Prepared final : public Primitive {
 public:
  Prepared(const Product& product, const Choice& choice, std::size_t fused_post_ops)
      : threads_(product.threads),
        alpha_(product.alpha),
        residual_argument_(choice.residual_argument),
        primitive_(choice.kernel),
        source_(dense(weight_extents(product)), engine(), nullptr) {
    const dnnl::primitive_desc& kernel = choice.kernel;
    traits_ = {.name = kernel.impl_info_str(),
               .fused_post_ops = fused_post_ops,
               .weight_format = digest_of(kernel.weights_desc(0)),
               .packed_floats = static_cast<std::int64_t>(kernel.weights_desc(0).get_size() / sizeof(float)),
               .scratch_bytes = static_cast<std::int64_t>(kernel.scratchpad_desc().get_size())};
    declare(DNNL_ARG_SRC, kernel.src_desc(0));
    declare(DNNL_ARG_WEIGHTS, kernel.weights_desc(0));
    declare(DNNL_ARG_DST, kernel.dst_desc(0));
    if (product.has_bias) declare(DNNL_ARG_BIAS, kernel.weights_desc(1));
    if (residual_argument_ != 0) declare(residual_argument_, kernel.dst_desc(0));
    if (traits_.scratch_bytes > 0) declare(DNNL_ARG_SCRATCHPAD, kernel.scratchpad_desc());
  }

  const Traits& traits() const override { return traits_; }

  void pack(const float* weight, float* packed) override {
    const ThreadCount count(threads_);
    source_.set_data_handle(const_cast<float*>(weight));
    bind(DNNL_ARG_WEIGHTS, packed);
    dnnl::memory& target = arguments_.at(DNNL_ARG_WEIGHTS);
    if (!reorder_) {
      const dnnl::reorder::primitive_desc kernel(source_, target, with_user_scratch());
      reorder_ = dnnl::reorder(kernel);
      reorder_scratch_ = dnnl::memory(kernel.scratchpad_desc(), engine());
    }
    reorder_.execute(stream_,
                     {{DNNL_ARG_FROM, source_}, {DNNL_ARG_TO, target}, {DNNL_ARG_SCRATCHPAD, reorder_scratch_}});
    stream_.wait();
    if (alpha_ != 1) std::for_each_n(packed, traits_.packed_floats, [&](float& value) { value *= alpha_; });
  }

  void run(const ProductData& data, void* scratch) override {
    const ThreadCount count(threads_);
    bind(DNNL_ARG_SRC, data.x);
    bind(DNNL_ARG_WEIGHTS, data.weight);
    bind(DNNL_ARG_BIAS, data.bias);
    bind(residual_argument_, data.residual);
    bind(DNNL_ARG_DST, data.y);
    bind(DNNL_ARG_SCRATCHPAD, scratch);
    primitive_.execute(stream_, arguments_);
    stream_.wait();
  }

 private:
  void declare(int argument, const Layout& layout) { arguments_[argument] = dnnl::memory(layout, engine(), nullptr); }

  void bind(int argument, const void* address) {
    const auto found = arguments_.find(argument);
    if (found != arguments_.end()) found->second.set_data_handle(const_cast<void*>(address));
  }

  Traits traits_;
  int threads_;
  float alpha_;
  int residual_argument_;
  dnnl::stream stream_{engine()};
  dnnl::primitive primitive_;
  std::unordered_map<int, dnnl::memory> arguments_;
  dnnl::memory source_;
  dnnl::reorder reorder_;
  dnnl::memory reorder_scratch_;
};

/// A post-op that only oneDNN's plain loops can apply is not worth fusing.
std::unique_ptr<Primitive> create(const Product& product) {
  const ThreadCount count(product.threads);
  std::size_t fused = product.post_ops.size();
  Choice choice = choose_kernel(product, fused);
  while (!choice.is_fast() && fused > 0) choice = choose_kernel(product, --fused);
  if (!choice.kernel) throw std::runtime_error("there is no kernel for these shapes");
  return std::make_unique<Prepared>(product, choice, fused);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Adapter minirt_dnnl_adapter{MINIRT_VERSION, create};

}  // namespace minirt::kernels::onednn

// Spares a device the launches that only prepare a network's input, or rearrange its output.

#include <algorithm>
#include <cmath>

#include "compile/lowering/epilogue.h"
#include "compile/precision/precision.h"
#include "compile/precision/roles.h"
#include "compile/program.h"
#include "ops/nn/edge_conv.h"
#include "ops/nn/stored_weight.h"
#include "params/edges.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

/// A convolution's input, as (Transpose(source, order) + shifts) * scales with one number for each channel.
class PixelSource {
 public:
  PixelSource(Value* image, int rank, int64_t channels)
      : source_(image), order_(axis_range(0, rank)), shifts_(channels, 0), scales_(channels, 1) {}

  /// Looks through the node before the source, if only the convolution needs that.
  bool extend(Rewriter& graph, bool may_round_otherwise, bool multiplies_halves) {
    const Node* node = Rewriter::sole_producer(source_);
    if (node == nullptr || !is_built_in(graph, node, node->op_type)) return false;
    if (node->is("Transpose")) return take_transpose(*node);
    const bool is_taken =
        node->is("Cast") ? take_cast(*node, multiplies_halves) : may_round_otherwise && take_arithmetic(*node);
    if (is_taken) operation_ = node->op_type + "+" + operation_;
    return is_taken;
  }

  void apply_to(Rewriter& graph, Product& conv) const {
    const bool is_permuted = order_ != axis_range(0, order_.rank());
    conv.a = is_permuted ? graph.add("Transpose", {source_}, {{"perm", order_}}) : source_;
    conv.operation = operation_ + conv.operation;
    conv.attributes.set({kPixelShiftsAttribute, std::vector<float>(shifts_.begin(), shifts_.end())});
    conv.attributes.set({kPixelScalesAttribute, std::vector<float>(scales_.begin(), scales_.end())});
  }

 private:
  bool take_transpose(const Node& transpose) {
    const std::optional<passes::Integers> permutation = passes::permutation_of(transpose, order_.rank());
    if (!permutation || std::ssize(*permutation) != order_.rank()) return false;
    for (int64_t& axis : order_) axis = (*permutation)[axis];
    source_ = transpose.input(0);
    return true;
  }

  /// One that loses nothing, or that rounds just as the kernel will.
  bool take_cast(const Node& cast, bool multiplies_halves) {
    const DType from = cast.input(0)->type.dtype;
    const DType to = source_->type.dtype;
    const bool is_exact =
        is_float(source_) && (from == DType::UInt8 || (from == DType::Float16 && to == DType::Float32));
    const bool rounds_alike = from == DType::Float32 && to == DType::Float16 && multiplies_halves && operation_.empty();
    if (is_exact || rounds_alike) source_ = cast.input(0);
    return is_exact || rounds_alike;
  }

  bool take_arithmetic(const Node& node) {
    if (!passes::lists("Add Sub Mul Div", node.op_type) || !is_float(source_)) return false;
    const bool commutes = node.is("Add") || node.is("Mul");
    const int side = commutes && Rewriter::constant(node.input(0)) != nullptr ? 1 : 0;
    const std::vector<double> numbers = channel_numbers(node.input(1 - side), node.input(side));
    std::vector<double> shifts = shifts_;
    std::vector<double> scales = scales_;
    for (std::size_t c = 0; c < numbers.size(); ++c) {
      const double factor = node.is("Mul") ? numbers[c] : node.is("Div") ? 1 / numbers[c] : 1;
      const double term = node.is("Add") ? numbers[c] : node.is("Sub") ? -numbers[c] : 0;
      shifts[c] = shifts[c] / factor + term;
      scales[c] *= factor;
      // Far from the ends of float32, so that the other order of the steps neither overflows nor underflows.
      const double size = std::abs(scales[c]);
      const bool is_moderate = size > 1e-12 && size < 1e12 && std::abs(shifts[c]) < 1e12;
      // A term as large as 2^23 is there to round, and must not cancel with another.
      if (!is_moderate || std::abs(term) > 1e6) return false;
    }
    if (numbers.empty()) return false;
    source_ = node.input(side);
    shifts_ = std::move(shifts);
    scales_ = std::move(scales);
    return true;
  }

  /// Empty unless `operand` is a constant that varies at most by channel, and leaves the image's shape as it is.
  std::vector<double> channel_numbers(const Value* operand, const Value* image) const {
    const Tensor* constant = Rewriter::constant(operand);
    if (constant == nullptr || passes::rank_of(image) != order_.rank() || constant->rank() > order_.rank()) return {};
    const auto channels = std::ssize(scales_);
    if (constant->size() == 1) return std::vector(channels, constant->to_doubles()[0]);
    const auto axis = static_cast<int>(order_[1]);
    const int own_axis = axis - (order_.rank() - constant->rank());
    const bool goes_by_channel = constant->size() == channels && own_axis >= 0 &&
                                 constant->shape()[own_axis] == channels && (*shape_of(image))[axis] == channels;
    return goes_by_channel ? constant->to_doubles() : std::vector<double>();
  }

  Value* source_;
  Dims order_;
  std::vector<double> shifts_;
  std::vector<double> scales_;
  /// What has been taken, as profiles show it: "Cast+Div+".
  std::string operation_;
};

/// Whether few nodes lead from an input to `image`, and no heavy layer, which would have written channels-last.
bool follows_input(const Value* image) {
  constexpr int kMostNodes = 16;
  for (int step = 0; step < kMostNodes && image != nullptr; ++step) {
    const Node* node = image->producer();
    if (node == nullptr) return Rewriter::constant(image) == nullptr;
    if (node->domain == kPrivateDomain && node->op_type.find("Conv") != std::string::npos) return false;
    if (precision::factor_count(node->op_type) > 0) return false;
    image = node->input(Rewriter::constant(node->input(0)) != nullptr ? 1 : 0);
  }
  return false;
}

}  // namespace

// Before: Conv((Cast(bytes) - mean) / deviation, w)    After: EdgeConv(bytes, w, pixel_shifts, pixel_scales)
// Before: a Conv that gives an output of the graph     After: EdgeConv(x, w, planar_output = 1)
bool fuse_edge_layer(Rewriter& graph, Node& node) {
  std::optional<Product> conv = Product::of(graph, &node);
  const Tensor* weight = conv && conv->op_type == "Conv" ? Rewriter::constant(conv->b) : nullptr;
  if (weight == nullptr || weight->rank() < 3 || weight->rank() > 4 || weight->size() == 0) return false;
  if (conv->residual != nullptr || conv->attributes.get_int("group", 1) != 1 ||
      conv->attributes.has(kWeightTypeAttribute)) {
    return false;
  }
  const int64_t channels = weight->shape()[1];
  const std::vector<int64_t> dilations = conv->attributes.get_ints("dilations");
  const bool reads_pixels =
      channels <= kernels::kMostPixelChannels && (dilations.empty() || dilations.back() == 1) && follows_input(conv->a);
  const bool gives_output = node.output()->is_graph_output() && node.output()->uses().size() == 1;
  if (!reads_pixels && (!gives_output || Rewriter::constant(conv->a) != nullptr)) return false;

  const bool multiplies_halves = precision::widths_of(node).multiplies_halves;
  if (reads_pixels) {
    PixelSource pixels(conv->a, weight->rank(), channels);
    const bool may_round_otherwise =
        !graph.exactness().matters_for(conv->a) && !graph.exactness().matters_for(node.output());
    while (pixels.extend(graph, may_round_otherwise, multiplies_halves)) {
    }
    pixels.apply_to(graph, *conv);
  }
  Attributes attributes = conv->fused_attributes();
  attributes.erase("allow_winograd");
  attributes.set({kPlanarOutputAttribute, gives_output});
  attributes.set({kMultipliesHalvesAttribute, multiplies_halves});
  graph.replace(node, "EdgeConv", conv->fused_inputs(), std::move(attributes), kPrivateDomain);
  return true;
}

}  // namespace minirt::runtime::lowering

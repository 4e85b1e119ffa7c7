// Folds a scale and a shift for each channel into the Conv or ConvTranspose before them. The weights and the bias are
// replaced, never written to, since other nodes may share them.
#include <algorithm>
#include <cmath>

#include "ir/dtype.h"
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

using Numbers = std::vector<double>;

struct Convolution {
  Node* node;
  ir::Shape weight_shape;
  std::int64_t groups;
  std::int64_t channels;
  DType dtype;
};

/// The convolution that computes `value` for one reader alone, if its bias is constant or absent.
std::optional<Convolution> convolution_behind(const Value* value) {
  Node* node = Rewriter::sole_producer(value, "Conv");
  if (node == nullptr) node = Rewriter::sole_producer(value, "ConvTranspose");
  const ir::Shape* shape = node != nullptr ? shape_of(node->input(1)) : nullptr;
  if (shape == nullptr || shape->rank() < 3 || ir::element_count(*shape) <= 0) return std::nullopt;
  const std::int64_t groups = node->attributes.get_int("group", 1);
  const DType dtype = dtype_of(node->input(1));
  if (groups < 1 || (*shape)[0] % groups != 0 || !ir::kFloats.contains(dtype)) return std::nullopt;
  const std::int64_t channels = node->is("Conv") ? (*shape)[0] : (*shape)[1] * groups;
  const ir::Tensor* bias = Rewriter::constant(node->input(2));
  if (node->input(2) != nullptr && (bias == nullptr || bias->size() != channels)) return std::nullopt;
  return Convolution{node, *shape, groups, channels, dtype};
}

/// One number for each channel, if `operand` is a constant that varies along no other axis and grows none.
std::optional<Numbers> per_channel(const Value* operand, const Convolution& conv) {
  const ir::Tensor* tensor = Rewriter::constant(operand);
  ir::Shape channels = ir::Shape::filled(conv.weight_shape.rank(), 1);
  channels[1] = conv.channels;
  if (tensor == nullptr || !ir::broadcasts_to(tensor->shape(), channels)) return std::nullopt;
  return tensor->size() == 1 ? Numbers(conv.channels, tensor->to_double()) : tensor->to_doubles();
}

/// `numbers` as a tensor; nothing if they are not finite, or if `dtype` lacks the range for them.
std::optional<ir::Tensor> rounded(DType dtype, const ir::Shape& shape, const Numbers& numbers) {
  ir::Tensor tensor = ir::Tensor::from_doubles(dtype, shape, numbers);
  const Numbers stored = tensor.to_doubles();
  double largest = 0;
  double error = 0;
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    if (!std::isfinite(stored[index])) return std::nullopt;
    largest = std::max(largest, std::abs(numbers[index]));
    error = std::max(error, std::abs(numbers[index] - stored[index]));
  }
  const double worst_rounding = dtype == DType::BFloat16 ? 0x1p-7 : 0x1p-10;
  return error <= largest * worst_rounding ? std::optional(std::move(tensor)) : std::nullopt;
}

/// Conv weights are [channels, ...], and those of ConvTranspose [inputs, channels / groups, ...].
template <typename T>
void scale_channels(const Convolution& conv, const Numbers& scales, const T* source, T* target) {
  const ir::Shape& shape = conv.weight_shape;
  const bool is_transposed = conv.node->is("ConvTranspose");
  const std::int64_t rows = is_transposed ? shape[0] * shape[1] : shape[0];
  const std::int64_t length = ir::element_count(shape) / rows;
  for (std::int64_t row = 0; row < rows; ++row, source += length, target += length) {
    const std::int64_t channel = is_transposed ? row / (rows / conv.groups) * shape[1] + row % shape[1] : row;
    const auto scale = static_cast<T>(scales[channel]);
    for (std::int64_t index = 0; index < length; ++index) target[index] = source[index] * scale;
  }
}

std::optional<ir::Tensor> scaled_weights(const Convolution& conv, const ir::Tensor& weights, const Numbers& scales) {
  if (conv.dtype == DType::Float32) {
    ir::Tensor scaled(conv.dtype, conv.weight_shape);
    scale_channels(conv, scales, weights.values<float>().data(), scaled.values<float>().data());
    return scaled;
  }
  Numbers numbers = weights.to_doubles();
  scale_channels(conv, scales, numbers.data(), numbers.data());
  return rounded(conv.dtype, conv.weight_shape, numbers);
}

/// Makes `node` a convolution that gives conv * scales + shifts. An empty list changes nothing.
bool fold_affine(Rewriter& graph, Node& node, const Convolution& conv, const Numbers& scales, const Numbers& shifts) {
  Value* weights = conv.node->input(1);
  Value* bias = conv.node->input(2);
  Numbers biases = bias != nullptr ? Rewriter::constant(bias)->to_doubles() : Numbers(conv.channels);
  for (std::size_t channel = 0; channel < scales.size(); ++channel) biases[channel] *= scales[channel];
  for (std::size_t channel = 0; channel < shifts.size(); ++channel) biases[channel] += shifts[channel];
  const bool rounds_alike =
      std::ranges::all_of(scales, is_power_of_two) && (shifts.empty() || std::ranges::all_of(biases, is_round_number));
  if (!rounds_alike && graph.exactness().matters_for(node.output())) return false;
  const std::optional<ir::Tensor> new_bias = rounded(conv.dtype, {conv.channels}, biases);
  if (!new_bias) return false;

  const std::string name = weights->name;
  if (!scales.empty()) {
    const ir::Tensor* source = Rewriter::constant(weights);
    if (source == nullptr || !rounded(DType::Float32, {conv.channels}, scales) ||
        !graph.reserve_constants(source->size_in_bytes(), {weights})) {
      return false;
    }
    std::optional<ir::Tensor> scaled = scaled_weights(conv, *source, scales);
    if (!scaled) return false;
    weights = graph.add_constant(std::move(*scaled), name.ends_with("_fused") ? name : name + "_fused");
  }
  if (bias != nullptr || !shifts.empty()) bias = graph.add_constant(*new_bias, name + "_bias");
  graph.absorb(node, *conv.node);
  graph.set_input(node, 1, weights);
  if (bias != nullptr) graph.set_input(node, 2, bias);
  return true;
}

struct ChannelOperand {
  Convolution conv;
  Numbers numbers;
};

/// Matches `convolution OP constant`, or for Add and Mul also the reverse.
std::optional<ChannelOperand> match_channel_operand(const Node& node) {
  if (node.opset < kNumpyBroadcasting) return std::nullopt;
  const bool commutes = node.is("Add") || node.is("Mul");
  const std::size_t side = commutes && Rewriter::constant(node.input(0)) != nullptr ? 0 : 1;
  if (Rewriter::constant(node.input(side)) == nullptr) return std::nullopt;
  const std::optional<Convolution> conv = convolution_behind(node.input(1 - side));
  std::optional<Numbers> numbers = conv ? per_channel(node.input(side), *conv) : std::nullopt;
  if (!numbers) return std::nullopt;
  return ChannelOperand{*conv, std::move(*numbers)};
}

}  // namespace

// Before: BatchNormalization(Conv(x, w, b), scale, shift, mean, variance)    After: Conv(x, w', b')
bool fuse_bn_into_conv(Rewriter& graph, Node& norm) {
  const std::optional<Convolution> conv = convolution_behind(norm.input(0));
  const bool trains = norm.outputs().size() != 1 || norm.attributes.get_bool("training_mode", false);
  if (!conv || trains || norm.inputs().size() != 5) return false;
  std::vector<Numbers> parameters;
  for (std::size_t index = 1; index < 5; ++index) {
    const ir::Tensor* tensor = Rewriter::constant(norm.input(index));
    if (tensor == nullptr || tensor->shape() != ir::Shape{conv->channels}) return false;
    parameters.push_back(tensor->to_doubles());
  }
  Numbers& scales = parameters[0];
  Numbers& shifts = parameters[1];
  const Numbers& means = parameters[2];
  const Numbers& variances = parameters[3];
  const double epsilon = norm.attributes.get_float("epsilon", 1e-5F);
  for (std::int64_t channel = 0; channel < conv->channels; ++channel) {
    scales[channel] /= std::sqrt(variances[channel] + epsilon);
    shifts[channel] -= means[channel] * scales[channel];
  }
  return fold_affine(graph, norm, *conv, scales, shifts);
}

// Before: Conv(x, w, b) + c, or - c, with a c for each channel    After: Conv(x, w, b')
bool fuse_add_bias_into_conv(Rewriter& graph, Node& add) {
  std::optional<ChannelOperand> match = match_channel_operand(add);
  if (!match) return false;
  if (add.is("Sub")) {
    for (double& number : match->numbers) number = -number;
  }
  return fold_affine(graph, add, match->conv, {}, match->numbers);
}

// Before: Conv(x, w, b) * c, or / c, with a c for each channel    After: Conv(x, w', b')
bool fuse_mul_into_conv(Rewriter& graph, Node& mul) {
  std::optional<ChannelOperand> match = match_channel_operand(mul);
  if (!match) return false;
  if (mul.is("Div")) {
    for (double& number : match->numbers) number = 1 / number;
  }
  return fold_affine(graph, mul, match->conv, match->numbers, {});
}

}  // namespace minirt::passes

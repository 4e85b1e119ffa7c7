// The blocks of mobile networks, whose time goes to moving wide images rather than to multiplying.

#include <algorithm>

#include "compile/lowering/epilogue.h"
#include "compile/lowering/pattern.h"
#include "compile/precision/precision.h"
#include "compile/program.h"
#include "ops/compound/attributes.h"
#include "ops/math/unary.h"
#include "ops/nn/stored_weight.h"
#include "ops/operator.h"
#include "params/excitation.h"
#include "passes/queries.h"

namespace minirt::runtime::lowering {
namespace {

/// A two-dimensional convolution with constant weights that are not kept narrow.
struct PlanarConv : Product {
  Shape weight;
  int64_t groups;

  static std::optional<PlanarConv> of(const Rewriter& graph, const Node* node) {
    const std::optional<Product> product = Product::of(graph, node);
    const Tensor* weight = product && product->op_type == "Conv" ? Rewriter::constant(product->b) : nullptr;
    if (weight == nullptr || weight->rank() != 4 || weight->size() == 0) return std::nullopt;
    if (kHasNarrowWeights && product->attributes.has(kWeightTypeAttribute)) return std::nullopt;
    return PlanarConv{*product, weight->shape(), product->attributes.get_int("group", 1)};
  }

  bool is_pointwise() const { return groups == 1 && weight[2] == 1 && weight[3] == 1; }
  bool is_depthwise() const { return groups > 1 && groups == weight[0] && weight[1] == 1; }
  /// Too few inputs for Winograd's algorithm, which a chain goes without.
  bool is_first_layer() const { return groups == 1 && weight[1] < 4; }
};

/// `node` becomes the chain, which ends with itself.
void make_chain(Rewriter& graph, Node& node, const std::vector<PlanarConv>& layers) {
  std::vector<Value*> inputs{layers.front().a, layers.back().residual};
  std::vector<Attributes> attributes;
  std::string operation;
  for (const PlanarConv& layer : layers) {
    inputs.insert(inputs.end(), {layer.b, layer.bias});
    attributes.push_back(layer.fused_attributes());
    attributes.back().erase("allow_winograd");
    operation += (operation.empty() ? "" : "+") + layer.operation;
  }
  Attributes all{{kOperationAttribute, operation}};
  write_layers(all, attributes);
  graph.replace(node, "ConvChain", std::move(inputs), std::move(all), kPrivateDomain);
  node.name = layers.front().name;
}

/// The layer that alone computes `value`, if on a single pixel it is a matrix, a bias and an activation.
std::optional<PlanarConv> dense_layer_of(const Rewriter& graph, const Value* value) {
  std::optional<PlanarConv> conv = PlanarConv::of(graph, Rewriter::sole_producer(value));
  if (!conv || !conv->is_pointwise() || conv->residual != nullptr) return std::nullopt;
  const bool is_plain = std::ranges::all_of(conv->attributes.get_ints("pads"), [](int64_t pad) { return pad == 0; }) &&
                        (conv->bias == nullptr || conv->bias->type.shape == Shape{conv->weight[0]}) &&
                        conv->epilogue.after_residual.op == kernels::UnaryOp::Identity;
  return is_plain ? conv : std::nullopt;
}

/// `node` may be null.
bool averages_pixels(const Rewriter& graph, const Node* node) {
  if (!is_built_in(graph, node, "ReduceMean")) return is_built_in(graph, node, "GlobalAveragePool");
  return node->attributes.get_bool("keepdims", true) &&
         passes::sorted_axes(kMeanAxes.read(*node), 4) == passes::Integers{2, 3};
}

}  // namespace

// Before: x * Conv(Conv(GlobalAveragePool(x)))    After: SqueezeExcite(x, ...)
bool fuse_squeeze_excite(Rewriter& graph, Node& node) {
  // Every block adds up a share of the hidden units from every other, which suits only small layers.
  constexpr int64_t kMostWeights = int64_t{1} << 19;
  const bool is_fused = is_private(node, "FusedBinary");
  const kernels::Unary after = is_fused ? read_unary(node.attributes) : kernels::Unary{};
  if (!is_float(node.output()) || after.op == kernels::UnaryOp::Requant ||
      (is_fused ? node.attributes.get_int("binary") != static_cast<int>(kernels::BinaryOp::Mul)
                : !is_built_in(graph, &node, "Mul"))) {
    return false;
  }
  for (const int side : {0, 1}) {
    const std::optional<PlanarConv> excite = dense_layer_of(graph, node.input(side));
    const std::optional<PlanarConv> squeeze = excite ? dense_layer_of(graph, excite->a) : std::nullopt;
    const Node* pool = squeeze ? Rewriter::sole_producer(squeeze->a) : nullptr;
    if (!averages_pixels(graph, pool) || pool->input(0) != node.input(1 - side) ||
        excite->weight != squeeze->weight.permuted({1, 0, 2, 3}) || squeeze->weight[0] > kernels::kMostHiddenUnits ||
        ir::element_count(squeeze->weight) > kMostWeights || graph.exactness().matters_for(node.output())) {
      continue;
    }
    const bool rounds = precision::may_round(squeeze->a) && precision::may_round(excite->a);
    Attributes attributes{{kOperationAttribute, "SqueezeExcite"}, {kHalfWeightsAttribute, int64_t{rounds}}};
    write_unary(attributes, squeeze->epilogue.activation, "activation_");
    write_unary(attributes, excite->epilogue.activation, "gate_");
    write_unary(attributes, after);
    graph.replace(node, "SqueezeExcite", {pool->input(0), squeeze->b, squeeze->bias, excite->b, excite->bias},
                  std::move(attributes), kPrivateDomain);
    return true;
  }
  return false;
}

// Before: Conv(x * gate, w)    After: Conv(x, w * gate), where the weights are much smaller than the image.
bool fuse_channel_gate(Rewriter& graph, Node& node) {
  // Scaled weights must be packed in every run.
  constexpr int64_t kLeastGain = 4;
  std::optional<PlanarConv> conv = PlanarConv::of(graph, &node);
  const Node* gating = conv && conv->is_pointwise() ? Rewriter::sole_producer(conv->a) : nullptr;
  if (!is_built_in(graph, gating, "Mul") || graph.exactness().matters_for(conv->a)) return false;
  for (const int side : {0, 1}) {
    Value* gate = gating->input(side);
    Value* image = gating->input(1 - side);
    const std::optional<Shape>& shape = image->type.shape;
    if (gate->type.shape != Shape{1, conv->weight[1], 1, 1} || !shape || shape != conv->a->type.shape ||
        precision::may_round(image) != precision::may_round(conv->a) || shape->contains(kUnknown) ||
        ir::element_count(*shape) / kLeastGain < ir::element_count(conv->weight)) {
      continue;
    }
    conv->a = image;
    conv->b = graph.add("Mul", {conv->b, gate});
    graph.replace(node, conv->fused_op_type(), conv->fused_inputs(), conv->fused_attributes(), kPrivateDomain);
    return true;
  }
  return false;
}

// Before: Reshape(Transpose(Reshape(Concat(a, b), [n, 2, c, h, w]), [0, 2, 1, 3, 4]), [n, 2 * c, h, w])
// After:  Interleave(a, b)
bool fuse_channel_shuffle(Rewriter& graph, Node& node) {
  const Pattern concat = op("Concat", {any(), any()}, [](const Node& both) { return both.inputs().size() == 2; });
  const Pattern split = op("Reshape", {concat});
  const Pattern swap = op("Transpose", {split});
  if (!op("Reshape", {swap}).matches(graph, node) || !is_float(node.output())) return false;
  // Where only the batch is open, a Reshape that keeps all else keeps that too.
  const auto has_image = [](const Value* value, const Shape& image) {
    const Shape* shape = shape_of(value);
    return shape != nullptr && shape->rank() > 0 &&
           std::equal(shape->begin() + 1, shape->end(), image.begin(), image.end());
  };
  const Shape* half = shape_of(concat.node().input(0));
  if (half == nullptr || half->rank() != 4 || std::min({(*half)[1], (*half)[2], (*half)[3]}) <= 0) return false;
  const int64_t channels = (*half)[1];
  const Shape whole{2 * channels, (*half)[2], (*half)[3]};
  if (!has_image(concat.value(), whole) || !has_image(node.output(), whole) ||
      !has_image(split.value(), {2, channels, whole[1], whole[2]}) ||
      passes::permutation_of(swap.node(), 5) != passes::Integers{0, 2, 1, 3, 4}) {
    return false;
  }
  graph.replace(node, "Interleave", concat.node().inputs(), {{kOperationAttribute, "Concat+Shuffle"}}, kPrivateDomain);
  return true;
}

// Before: project(depthwise(expand(x)))    After: ConvChain(x, ...). Either neighbour may be missing.
bool chain_convolutions(Rewriter& graph, Node& node) {
  const std::optional<PlanarConv> last = PlanarConv::of(graph, &node);
  if (!last) return false;
  std::vector<PlanarConv> layers{*last};
  const auto extend = [&](auto suits) {
    const std::optional<PlanarConv> conv = PlanarConv::of(graph, Rewriter::sole_producer(layers.front().a));
    if (!conv || conv->residual != nullptr || !suits(*conv)) return false;
    if (precision::may_round(conv->a) != precision::may_round(last->a)) return false;
    layers.insert(layers.begin(), *conv);
    return true;
  };
  if (last->is_depthwise()) {
    const std::optional<PlanarConv> next = PlanarConv::of(graph, Rewriter::sole_consumer(node.output()));
    const bool goes_on = next && next->is_pointwise() && next->a == node.output() && last->residual == nullptr;
    if (goes_on) return false;
  } else if (!last->is_pointwise() || !extend([](const PlanarConv& conv) { return conv.is_depthwise(); })) {
    return false;
  }
  extend([](const PlanarConv& conv) { return conv.is_pointwise() || conv.is_first_layer(); });
  if (layers.size() == 1) return false;
  make_chain(graph, node, layers);
  return true;
}

}  // namespace minirt::runtime::lowering

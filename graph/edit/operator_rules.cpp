// What ONNX's schemas say only in words, and ONNX's checker or ONNX Runtime enforces: the values that an attribute may
// have, and what excludes what. Rules that our own operators enforce at every opset are left to them.
#include <algorithm>
#include <numeric>
#include <string_view>

#include "edit/conformity.h"
#include "edit/refusal.h"
#include "edit/types.h"
#include "ir/dtype.h"
#include "passes/rewriter.h"

namespace minirt::edit {
namespace {

struct Choices {
  /// Empty for all that have the attribute.
  std::string_view operators;
  std::string_view attribute;
  int since;
  std::string_view values;
};

/// The last row that applies counts.
constexpr Choices kChoices[] = {
    {"", "auto_pad", 1, "NOTSET, SAME_UPPER, SAME_LOWER, VALID"},
    {"", "approximate", 1, "none, tanh"},
    {"", "round_mode", 1, "up, down, nearest"},
    {"BitShift", "direction", 11, "LEFT, RIGHT"},
    {"DepthToSpace, SpaceToDepth", "mode", 11, "DCR, CRD"},
    {"GRU, LSTM, RNN", "direction", 1, "forward, reverse, bidirectional"},
    {"GridSample", "mode", 16, "bilinear, nearest, bicubic"},
    {"GridSample", "mode", 20, "linear, nearest, cubic"},
    {"ImageDecoder", "pixel_format", 20, "RGB, BGR, Grayscale"},
    {"Pad", "mode", 1, "constant, reflect, edge"},
    {"Pad", "mode", 19, "constant, reflect, edge, wrap"},
    {"Resize, Upsample", "mode", 7, "nearest, linear"},
    {"Resize", "mode", 11, "nearest, linear, cubic"},
    {"Resize", "coordinate_transformation_mode", 11,
     "half_pixel, pytorch_half_pixel, align_corners, asymmetric, tf_half_pixel_for_nn, tf_crop_and_resize"},
    {"Resize", "coordinate_transformation_mode", 13,
     "half_pixel, pytorch_half_pixel, align_corners, asymmetric, tf_crop_and_resize"},
    {"Resize", "coordinate_transformation_mode", 19,
     "half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric, tf_crop_and_resize"},
    {"ScatterElements, ScatterND", "reduction", 16, "none, add, mul"},
    {"ScatterElements, ScatterND", "reduction", 18, "none, add, mul, max, min"},
    {"ScatterElements, ScatterND", "reduction", 29, "none, add, mul, max, min, mean"},
    {"StringNormalizer", "case_change_action", 10, "LOWER, UPPER, NONE"},
    {"TfIdfVectorizer", "mode", 9, "TF, IDF, TFIDF"},
};

/// The integer attributes that are 0 or 1, or lists of such.
constexpr std::string_view kSwitches =
    "align_corners, allowzero, antialias, ceil_mode, center_point_box, count_include_pad, detect_negative, "
    "detect_positive, exclude_outside, exclusive, fmod, input_forget, interleaved, inverse, is_causal, keepdims, "
    "largest, layout, new_axis, noop_with_empty_axes, onesided, periodic, reverse, saturate, select_last_index, "
    "sorted, storage_order, training_mode, transA, transB, upper, directions, scan_input_directions, "
    "scan_output_directions";

void check_attribute_value(const ir::Node& node, const ir::Attribute& attribute) {
  const bool is_switch = is_listed(attribute.name, kSwitches);
  for (const std::int64_t number : attribute.ints) {
    if (is_switch && number != 0 && number != 1)
      refuse("attribute '", attribute.name, "' must be 0 or 1, not ", number);
  }
  if (attribute.kind == ir::AttributeKind::Ints && attribute.ints.empty() &&
      !is_listed(attribute.name, "axes, value_ints")) {
    refuse("attribute '", attribute.name, "' cannot be empty; unset it");
  }
  if (attribute.name == "stash_type" && !is_listed(ir::text(node.attributes.get_int("stash_type")), "1, 10, 11")) {
    refuse("attribute 'stash_type' must be float32, float16 or float64");
  }
  std::string_view values;
  for (const Choices& row : kChoices) {
    const bool applies = row.attribute == attribute.name && row.since <= node.opset;
    if (applies && (row.operators.empty() || is_listed(node.op_type, row.operators))) values = row.values;
  }
  if (!values.empty() && !is_listed(node.attributes.get_string(attribute.name), values)) {
    refuse("attribute '", attribute.name, "' must be one of ", values, ", not '", attribute.strings[0], "'");
  }
}

std::optional<ir::Shape> shape_of_input(const ir::Node& node, std::size_t index) {
  return node.input(index) != nullptr ? type_of(*node.input(index)).shape : std::nullopt;
}

/// An empty tensor counts as none.
bool has_operand(const ir::Node& node, std::size_t index) {
  return node.input(index) != nullptr && !shape_of_input(node, index).value_or(ir::Shape{}).contains(0);
}

void check_resize(const ir::Node& node) {
  if (node.opset < 11) return;
  const ir::Attributes& attributes = node.attributes;
  if (has_operand(node, 2) == has_operand(node, 3)) refuse("it takes either 'scales' or 'sizes', after 'roi'");
  if (has_operand(node, 2) && attributes.get_string("keep_aspect_ratio_policy", "stretch") != "stretch") {
    refuse("attribute 'keep_aspect_ratio_policy' goes with 'sizes', not with 'scales'");
  }
  const std::string mode = attributes.get_string("mode", "nearest");
  const bool antialiases = attributes.get_bool("antialias", false);
  if (antialiases && mode == "nearest") refuse("attribute 'antialias' needs mode linear or cubic");
  if (attributes.get_bool("exclude_outside", false) && mode != "cubic" && !antialiases) {
    refuse("attribute 'exclude_outside' needs mode cubic, or 'antialias'");
  }
}

void check_exclusions(const ir::Node& node) {
  const ir::Attributes& attributes = node.attributes;
  if (attributes.has("pads") && attributes.get_string("auto_pad", "NOTSET") != "NOTSET") {
    refuse("attributes 'auto_pad' and 'pads' exclude each other; unset one");
  }
  if ((node.is("Cast") || node.is("CastLike")) && !attributes.get_bool("saturate", true) &&
      dtype_size(type_of(*node.output()).dtype) != 0) {
    refuse("attribute 'saturate' is only for 8-bit floats");
  }
  if (attributes.has("round_mode") && attributes.get_string("round_mode") != "up" &&
      dtype_size(type_of(*node.output()).dtype) != 0) {
    refuse("attribute 'round_mode' is only for float8e8m0");
  }
  if (node.is("Split") && node.opset >= 18 && attributes.has("num_outputs") == (node.input(1) != nullptr)) {
    refuse("it takes either input 'split' or attribute 'num_outputs'");
  }
  if (node.is("Constant") && attributes.end() - attributes.begin() != 1) refuse("it takes exactly one attribute");
}

void check_pool(const ir::Node& node) {
  const std::vector<std::int64_t> kernel = node.attributes.get_ints("kernel_shape");
  const std::vector<std::int64_t> pads = node.attributes.get_ints("pads");
  for (std::size_t i = 0; i < pads.size() && !kernel.empty(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) refuse("its 'pads' must be smaller than its 'kernel_shape'");
  }
}

/// The length of the first input along the node's `axis`, which must exist.
std::int64_t length_of_axis(const ir::Node& node, std::int64_t fallback) {
  const std::optional<ir::Shape> shape = shape_of_input(node, 0);
  return shape ? (*shape)[ir::normalize_axis(node.attributes.get_int("axis", fallback), shape->rank())] : ir::kUnknown;
}

void check_split_to_sequence(const ir::Node& node) {
  const std::int64_t length = length_of_axis(node, 0);
  const ir::Tensor* split = passes::Rewriter::constant(node.input(1));
  if (split == nullptr) return;
  const std::vector<std::int64_t> sizes = split->to_integers();
  const std::int64_t sum = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0}, ir::checked_add);
  if (split->rank() == 0 ? sum <= 0 : split->rank() > 1 || sum < 0 || !ir::may_equal(sum, length)) {
    refuse("input 'split' must be a positive number, or a list that adds up to the length of the axis");
  }
}

void check_upsample(const ir::Node& node) {
  const ir::Tensor* given = passes::Rewriter::constant(node.input(1));
  const std::vector<float> listed = node.attributes.get_floats("scales");
  for (const double scale :
       given != nullptr ? given->to_doubles() : std::vector<double>(listed.begin(), listed.end())) {
    if (scale < 1) refuse("its scales must be at least 1");
  }
}

void check_output_shape(const ir::Node& node) {
  const std::optional<ir::Shape> shape = shape_of_input(node, 0);
  const std::int64_t count = std::ssize(node.attributes.get_ints("output_shape"));
  if (shape && count != 0 && count != shape->rank() - 2)
    refuse("attribute 'output_shape' lists only the spatial sizes");
}

void check_axes_from_front(const ir::Node& node) {
  for (const std::int64_t axis : node.attributes.get_ints(node.attributes.has("axis") ? "axis" : "axes")) {
    if (axis < 0) refuse("an axis cannot be negative; count it from the front");
  }
}

void check_lrn(const ir::Attributes& attributes) {
  if (attributes.get_float("alpha", 1) <= 0 || attributes.get_float("beta", 1) <= 0) {
    refuse("attributes 'alpha' and 'beta' must be positive");
  }
  if (attributes.get_int("size") % 2 == 0) refuse("attribute 'size' must be odd");
}

void check_equal_shapes(const ir::Node& node) {
  const std::optional<ir::Shape> first = shape_of_input(node, 0);
  for (std::size_t i = 1; first && i < node.inputs().size(); ++i) {
    if (!ir::may_equal(*first, shape_of_input(node, i).value_or(*first))) refuse("its inputs must have one shape");
  }
}

void check_training_outputs(const ir::Node& node) {
  const bool trains = node.attributes.get_bool("training_mode", false);
  if (node.outputs().size() != (trains ? 3 : 1)) refuse("it has three outputs with 'training_mode', and one without");
}

DType type_of_input(const ir::Node& node, std::size_t index) {
  return node.input(index) != nullptr ? type_of(*node.input(index)).dtype : DType::Undefined;
}

/// ONNX defines it as a function whose constants are float32, and whose inference misses the default axes.
void check_mean_variance(const ir::Node& node) {
  const DType dtype = type_of_input(node, 0);
  if (dtype != DType::Undefined && dtype != DType::Float32) refuse("input 'X' must be float32, but is ", dtype);
  if (node.opset >= 13 && !node.attributes.has("axes")) refuse("attribute 'axes' is required");
}

void check_precision(const ir::Attributes& attributes) {
  const auto precision = static_cast<DType>(attributes.get_int("precision", 0));
  if (precision != DType::Undefined && precision != DType::Float32 && precision != DType::Float16) {
    refuse("attribute 'precision' must be 1 for float32 or 10 for float16, not ", attributes.get_int("precision"));
  }
}

/// Our own operator gives up at a pool of strings, before it has checked the rest.
void check_ngrams(const ir::Attributes& attributes) {
  const std::int64_t pool =
      std::max(std::ssize(attributes.get_strings("pool_strings")), std::ssize(attributes.get_ints("pool_int64s")));
  if (pool == 0) refuse("it needs 'pool_strings' or 'pool_int64s'");
  std::int64_t previous = 0;
  for (const std::int64_t start : attributes.get_ints("ngram_counts")) {
    if (start < previous || start > pool) refuse("attribute 'ngram_counts' must ascend within the pool");
    previous = start;
  }
  for (const std::int64_t index : attributes.get_ints("ngram_indexes")) {
    if (index < 0) refuse("attribute 'ngram_indexes' cannot be negative");
  }
  if (attributes.get_int("max_skip_count") < 0) refuse("attribute 'max_skip_count' cannot be negative");
  const std::int64_t shortest = attributes.get_int("min_gram_length");
  if (shortest < 1 || shortest > attributes.get_int("max_gram_length")) {
    refuse("attribute 'min_gram_length' must be from 1 to 'max_gram_length'");
  }
  const std::int64_t longest = std::ssize(attributes.get_ints("ngram_counts"));
  if (attributes.get_int("max_gram_length") > longest) {
    refuse("attribute 'max_gram_length' cannot exceed the length of 'ngram_counts', ", longest);
  }
  if (attributes.has("weights") &&
      attributes.get_floats("weights").size() != attributes.get_ints("ngram_indexes").size()) {
    refuse("attributes 'weights' and 'ngram_indexes' must have one length");
  }
}

void check_remainder(const ir::Node& node) {
  if (ir::kFloats.contains(type_of_input(node, 0)) && !node.attributes.get_bool("fmod", false)) {
    refuse("floating-point inputs need fmod=1");
  }
}

bool holds_zero(const ir::Value* operand) {
  const ir::Tensor* numbers = passes::Rewriter::constant(operand);
  return numbers != nullptr && !ir::kFloats.contains(numbers->dtype()) &&
         std::ranges::count(numbers->to_integers(), 0) > 0;
}

void check_same_type(const ir::Value& a, const ir::Value& b, std::string_view what) {
  ir::ValueType first = type_of(a);
  ir::ValueType second = type_of(b);
  first.shape = second.shape = std::nullopt;
  if (!may_be_same(first, second)) refuse(what, " both ", ir::describe(first), " and ", ir::describe(second));
}

void check_branches(const ir::Node& node) {
  for (const ir::Subgraph& branch : node.subgraphs()) {
    const std::vector<ir::Value*>& results = branch.graph->outputs();
    const std::vector<ir::Value*>& others = node.subgraphs().front().graph->outputs();
    for (std::size_t i = 0; i < std::min(results.size(), others.size()); ++i) {
      check_same_type(*others[i], *results[i], "its branches give");
      if (node.opset < 11 && !may_be_same(type_of(*others[i]), type_of(*results[i]))) {
        refuse("its branches must give the same shapes");
      }
    }
  }
}

/// The condition and the carried values.
void check_loop(const ir::Node& node) {
  const ir::Graph* body = node.subgraph("body");
  if (body == nullptr || body->inputs().size() < 2) return;
  const ir::Shape condition = shape_of_input(node, 1).value_or(ir::Shape{});
  if (condition.rank() > 0 && !ir::may_equal(condition, ir::Shape::filled(1, 1)))
    refuse("input 'cond' must be one bool");
  for (std::size_t i = 1; i < body->inputs().size() && i <= body->outputs().size(); ++i) {
    check_same_type(*body->inputs()[i], *body->outputs()[i - 1], "a value that it carries is");
  }
}

void check_scan(const ir::Node& node) {
  const ir::Graph* body = node.subgraph("body");
  const int batched = node.opset < 9 ? 1 : 0;  // The lengths come first, and each input has a batch axis.
  const std::int64_t states = std::ssize(node.inputs()) - batched - node.attributes.get_int("num_scan_inputs");
  for (std::int64_t i = 0; body != nullptr && i < std::min(states, std::ssize(body->outputs())); ++i) {
    if (node.input(batched + i) == nullptr) continue;
    ir::ValueType state = type_of(*node.input(batched + i));
    if (state.shape && state.shape->rank() < batched) refuse("state ", i, " has no batch axis");
    if (state.shape) state.shape = state.shape->slice(batched);
    if (!may_be_same(state, type_of(*body->outputs()[i]))) {
      refuse("its body changes the type or the shape of state ", i);
    }
  }
}

std::int64_t last_size(const ir::Node& node, std::size_t input) {
  const ir::Shape shape = shape_of_input(node, input).value_or(ir::Shape{});
  return shape.rank() > 0 ? shape[shape.rank() - 1] : ir::kUnknown;
}

void check_fourier(const ir::Node& node) {
  if (node.attributes.get_bool("onesided", false) && !node.attributes.get_bool("inverse", false) &&
      last_size(node, 0) == 2) {
    refuse("attribute 'onesided' needs a real input");
  }
}

void check_planar(const ir::Node& node) {
  if (shape_of_input(node, 0).value_or(ir::Shape::filled(4, 1)).rank() != 4) refuse("its input must have rank 4");
}

void require_attribute(const ir::Node& node, std::string_view name) {
  if (!node.attributes.has(name)) refuse("attribute '", name, "' is required");
}

void check_subgraphs(const ir::Node& node) {
  if (node.is("Scan")) check_scan(node);
  if (node.is("If")) check_branches(node);
  if (node.is("Loop")) check_loop(node);
}

void check_operands(const ir::Node& node) {
  if (is_listed(node.op_type, "Div, Mod") && holds_zero(node.input(1))) refuse("it divides integers by 0");
  if (node.is("TopK") && holds_zero(node.input(1))) refuse("input 'K' must be positive");
  if (node.op_type.starts_with("Reduce") && shape_of_input(node, 0) == ir::Shape{} &&
      (has_operand(node, 1) || !node.attributes.get_ints("axes").empty())) {
    refuse("a scalar has no axes");
  }
  if (is_listed(node.op_type, "BlackmanWindow, HammingWindow, HannWindow") && holds_zero(node.input(0)))
    refuse("its size is 0");
  if (node.is("GatherND") && last_size(node, 1) == 0) refuse("the last axis of input 'indices' cannot be empty");
  if (node.is("Attention") && node.input(0) != nullptr && node.input(2) != nullptr) {
    check_same_type(*node.input(0), *node.input(2), "inputs 'Q' and 'V' cannot be");
  }
}

void check_list_attributes(const ir::Node& node) {
  if (node.is("ConstantOfShape") && node.attributes.has("value") && node.attributes.get_tensor("value").rank() != 1) {
    refuse("attribute 'value' must be a list of one number");
  }
  if (node.is("CenterCropPad") && node.attributes.has("axes") && node.attributes.get_ints("axes").empty()) {
    refuse("attribute 'axes' cannot be empty; unset it");
  }
}

}  // namespace

bool is_listed(std::string_view word, std::string_view words) {
  return word.find_first_of(", ") == std::string_view::npos &&
         ir::text(" ", words, ",").find(ir::text(" ", word, ",")) != std::string::npos;
}

void check_operator_rules(const ir::Node& node) {
  for (const ir::Attribute& attribute : node.attributes) check_attribute_value(node, attribute);
  check_exclusions(node);
  const auto is_among = [&](std::string_view operators) { return is_listed(node.op_type, operators); };
  if (node.is("Resize")) check_resize(node);
  if (node.is("Upsample")) check_upsample(node);
  if (node.is("ConvTranspose")) check_output_shape(node);
  if (node.is("MeanVarianceNormalization") && node.opset < 29) check_mean_variance(node);
  if (node.is("QuantizeLinear")) check_precision(node.attributes);
  if (node.is("TfIdfVectorizer")) check_ngrams(node.attributes);
  if (node.is("Mod") && node.opset < 28) check_remainder(node);
  if (node.is("GridSample") && node.opset < 20) check_planar(node);
  check_operands(node);
  check_list_attributes(node);
  if (node.is("DFT")) check_fourier(node);
  check_subgraphs(node);
  if (node.is("LRN")) check_lrn(node.attributes);
  if (node.is("OneHot") && shape_of_input(node, 0) == ir::Shape{}) refuse("input 'indices' cannot be a scalar");
  if (is_among("Flatten, Squeeze, Unsqueeze") && node.opset < 11) check_axes_from_front(node);
  if (node.is("SplitToSequence")) check_split_to_sequence(node);
  if (node.is("BatchNormalization") && node.opset >= 14) check_training_outputs(node);
  if (is_among("AveragePool, LpPool, MaxPool, MaxUnpool")) check_pool(node);
  if (is_among("Max, Mean, Min, Sum") && node.opset < 8) check_equal_shapes(node);
  if (is_among("LayerNormalization, RMSNormalization")) length_of_axis(node, -1);
  if (is_among("GRU, LSTM, RNN")) require_attribute(node, "hidden_size");
  if (node.is("RegexFullMatch")) require_attribute(node, "pattern");
  if (node.is("Attention") && node.attributes.get_float("scale", 1) <= 0) refuse("attribute 'scale' must be positive");
}

}  // namespace minirt::edit

// What operators other than Reshape hold of a batch size, and whether they keep the samples apart. Where the batch
// goes shows in their shapes, so only what those do not show is listed here.
#include <algorithm>
#include <cstring>
#include <limits>
#include <string_view>

#include "passes/queries.h"
#include "sizes/comparison.h"

namespace minirt::sizes {
namespace {

constexpr std::string_view kBroadcasting =
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Expand Greater GreaterOrEqual Less LessOrEqual Max "
    "Mean Min Mod Mul Or PRelu Pow Sub Sum Where Xor";
constexpr std::string_view kRecurrent = "GRU LSTM RNN";
constexpr std::string_view kByElement = "GatherElements Scatter ScatterElements";
constexpr std::string_view kBatchFirst =
    "Attention AveragePool CausalConvWithState Col2Im Conv ConvInteger ConvTranspose DFT DeformConv GridSample "
    "GroupNormalization InstanceNormalization LRN LinearAttention LpPool MaxPool MaxUnpool QLinearConv "
    "RotaryEmbedding STFT";

bool is_among(const ir::Node& node, std::string_view names) {
  return node.domain.empty() && passes::lists(names, node.op_type);
}

std::int64_t counted_from_front(std::int64_t axis, int rank) { return axis < 0 ? axis + rank : axis; }

/// Where `axis` stands in a list of axes that means all of them when it is empty; or -1.
int position_among(const std::vector<std::int64_t>& axes, int axis, int rank) {
  const auto found = std::ranges::find_if(axes, [&](std::int64_t a) { return counted_from_front(a, rank) == axis; });
  if (found != axes.end()) return static_cast<int>(found - axes.begin());
  return axes.empty() ? axis : -1;
}

int recurrent_batch_axis(const ir::Node& node, std::size_t input) {
  return input == 4 || node.attributes.get_bool("layout", false) ? 0 : 1;
}

/// One input of a node that has the batch in `axis`.
struct Carrier {
  const Comparison& any;
  std::size_t input;
  int axis;

  const ir::Shape& old_shape() const { return *any.before.inputs[input].shape(); }
  int rank() const { return old_shape().rank(); }
  std::int64_t old_size() const { return old_shape()[axis]; }
  std::int64_t attribute(std::string_view name, std::int64_t fallback) const {
    return counted_from_front(any.node.attributes.get_int(name, fallback), rank());
  }
  /// The size of that axis in the first output, if it has the same rank.
  std::int64_t result_size(const NodeFacts& facts) const {
    const ir::Shape* shape = facts.outputs[0].shape();
    return shape != nullptr && shape->rank() == rank() ? (*shape)[axis] : ir::kUnknown;
  }
  bool keeps_size(const NodeFacts& facts) const { return result_size(facts) == (*facts.inputs[input].shape())[axis]; }
};

std::vector<Carrier> carriers_of(const Comparison& any) {
  std::vector<Carrier> carriers;
  for (std::size_t input = 0; input < any.node.inputs().size(); ++input) {
    if (const int axis = any.batch_axis(input); axis >= 0) carriers.push_back({any, input, axis});
  }
  return carriers;
}

/// A Slice's list of that name, which until opset 10 was an attribute.
std::vector<std::int64_t> slice_list(const Comparison& slice, std::string_view name, std::size_t input) {
  return slice.node.opset < 10 ? slice.node.attributes.get_ints(name) : slice.after.integers(input);
}

/// The place of the batch axis in a Slice's lists, or -1.
int slice_position(const Carrier& data) {
  const int position = position_among(slice_list(data.any, "axes", 3), data.axis, data.rank());
  return position < std::ssize(slice_list(data.any, "starts", 1)) ? position : -1;
}

bool slices_backwards(const Carrier& data) {
  const std::vector<std::int64_t> steps = data.any.after.integers(4);
  const int position = slice_position(data);
  return position >= 0 && position < std::ssize(steps) && steps[position] < 0;
}

/// Whether one sample's result depends on the others, though the axis may keep its size.
bool works_across(const Carrier& data) {
  const ir::Node& node = data.any.node;
  if (is_among(node, kBatchFirst)) return data.axis != 0;
  if (is_among(node, kRecurrent)) return data.axis != recurrent_batch_axis(node, data.input);
  if (is_among(node, "Softmax LogSoftmax Hardmax") && node.opset < 13) return data.axis >= data.attribute("axis", 1);
  if (is_among(node, "LayerNormalization RMSNormalization")) return data.axis >= data.attribute("axis", -1);
  if (is_among(node, "Softmax LogSoftmax Hardmax LpNormalization TopK LogCumSumExp")) {
    return data.axis == data.attribute("axis", -1);
  }
  if (is_among(node, kByElement) || is_among(node, "Concat Split") || (node.is("Gather") && data.input == 0)) {
    return data.axis == data.attribute("axis", 0);
  }
  if (is_among(node, "CumSum CumProd")) return position_among(data.any.after.integers(1), data.axis, data.rank()) >= 0;
  if (node.is("ReverseSequence")) return data.input == 0 && data.axis == data.attribute("time_axis", 0);
  if (node.is("Trilu")) return data.axis >= data.rank() - 2;
  if (node.is("Slice")) return slices_backwards(data);
  return node.is("MeanVarianceNormalization");
}

/// The input whose numbers pick positions along the batch axis, or else 0.
std::size_t picking_input(const Carrier& data) {
  const ir::Node& node = data.any.node;
  if (data.input != 0 || node.inputs().size() < 2) return 0;
  if (node.is("Gather") || is_among(node, kByElement)) return data.axis == data.attribute("axis", 0) ? 1 : 0;
  if (node.is("RoiAlign")) return data.axis == 0 ? 2 : 0;
  const ir::Shape* indices = data.any.before.inputs[1].shape();
  if (!is_among(node, "GatherND ScatterND") || indices == nullptr || indices->empty()) return 0;
  const std::int64_t first = node.attributes.get_int("batch_dims", 0);
  return data.axis >= first && data.axis < first + indices->back() ? 1 : 0;
}

/// Positions that were chosen for one sample say nothing about the others.
bool was_single_sample(const Carrier& data) { return data.any.batch->from == 1 && data.any.batch->is_certain; }

void mend_slice(const Carrier& data, std::vector<Patch>& patches) {
  const Comparison& slice = data.any;
  const int position = slice_position(data);
  const bool is_computed = slice.node.opset >= 10 && (!slice.is_hard_coded(1) || !slice.is_hard_coded(2));
  const bool took_all = data.keeps_size(slice.before);
  const bool end_follows = slice.before.integers(2) != slice.after.integers(2);
  if (position < 0 || !slice.batch->is_certain || (is_computed && (end_follows || !took_all))) return;
  std::vector<std::int64_t> ends = slice_list(slice, "ends", 2);
  constexpr std::int64_t kToTheEnd = std::numeric_limits<std::int32_t>::max();
  const bool starts_at_first = slice_list(slice, "starts", 1)[position] == 0;
  // An end that merely exceeds the size which is tried will not do for an open one.
  const bool is_endless = position < std::ssize(ends) && (ends[position] >= kToTheEnd || !starts_at_first);
  if (took_all && data.keeps_size(slice.after) && (is_endless || !slice.is_open)) return;
  if (took_all && starts_at_first && slice.node.opset < 10) {
    refuse_sizes(slice.node, "its attribute 'ends' holds the old batch size");
  }
  if (took_all && starts_at_first && slice.after.inputs[2].is_fixed && !ends.empty()) {
    ends[position] = kToTheEnd;
    const ir::Tensor& old = *slice.after.inputs[2].contents;
    patches.push_back({Patch::Kind::Replace, 2, 0, {}, ir::Tensor::from_integers(old.dtype(), old.shape(), ends)});
  } else if (was_single_sample(data)) {
    refuse_sizes(slice.node, "its bounds on the batch axis were made for one sample");
  }
}

/// Resize, Expand and the like, where the list of sizes spells out the batch.
void mend_sizes(const Carrier& data, std::vector<Patch>& patches) {
  const Comparison& any = data.any;
  const std::size_t input = sizes_input(any.node);
  const std::vector<std::int64_t> was = any.before.integers(input);
  const std::vector<std::int64_t> is = any.after.integers(input);
  const bool is_expand = any.node.is("Expand");
  const int position = is_expand ? data.axis - data.rank() + static_cast<int>(is.size())
                                 : position_among(any.node.attributes.get_ints("axes"), data.axis, data.rank());
  if (position < 0 || position >= std::ssize(is) || was.size() != is.size() || was[position] != is[position]) return;
  const bool is_batch = is_expand ? data.old_size() > 1 : data.axis == 0 || any.batch->from == 1;
  if (is_batch && is[position] == data.old_size()) {
    patches.push_back({Patch::Kind::Scale, input, position, any.batch_change(0), *any.after.inputs[input].contents});
  }
}

/// The axis in which `input` must have as many entries as `data` has in its batch axis, or -1.
int paired_axis(const Carrier& data, std::size_t input) {
  const ir::Node& node = data.any.node;
  const int aligned = data.axis - data.rank() + data.any.before.inputs[input].shape()->rank();
  if (is_among(node, kRecurrent)) return input >= 4 && input <= 6 ? recurrent_batch_axis(node, input) : -1;
  if (is_among(node, kByElement) || is_among(node, "Concat GridSample")) return aligned;
  const bool broadcasts = is_among(node, kBroadcasting) || (node.is("MatMul") && data.axis < data.rank() - 2);
  const bool is_target_shape = node.is("Expand") && input == 1;
  return broadcasts && data.old_size() > 1 && !is_target_shape ? aligned : -1;
}

/// The part of a constant that belongs to one of its `samples`, if all have the same.
std::optional<ir::Tensor> common_sample(const ir::Tensor& constant, int axis, std::int64_t samples) {
  if (samples == 1) return constant;
  ir::Shape shape = constant.shape();
  shape[axis] /= samples;
  ir::Tensor sample(constant.dtype(), shape);
  const std::size_t length = ir::size_in_bytes(constant.dtype(), shape.slice(axis));
  for (std::size_t at = 0, count = 0; at < constant.size_in_bytes(); at += length, ++count) {
    std::byte* target = sample.bytes() + (count / samples * length);
    if (count % samples == 0) std::memcpy(target, constant.bytes() + at, length);
    if (std::memcmp(target, constant.bytes() + at, length) != 0) return std::nullopt;
  }
  return sample;
}

/// A class token, an initial state, a grid or a mask that has an entry for each sample.
void repeat_constants(const Carrier& data, std::vector<Patch>& patches) {
  const Comparison& any = data.any;
  for (std::size_t input = 0; input < any.node.inputs().size(); ++input) {
    const Fact& operand = any.after.inputs[input];
    const ir::Shape* shape = any.before.inputs[input].shape();
    if (shape == nullptr || operand.type.shape != *shape) continue;
    const int axis = paired_axis(data, input);
    if (axis < 0 || axis >= shape->rank() || (*shape)[axis] != data.old_size()) continue;
    const bool can_repeat = operand.is_fixed && operand.contents && any.after.inputs[data.input].batch.outer == 1;
    const auto sample = can_repeat ? common_sample(*operand.contents, axis, any.batch->from) : std::nullopt;
    if (sample) {
      patches.push_back({Patch::Kind::Repeat, input, axis, any.batch_change(data.input), *sample});
    } else if (any.batch->is_certain) {
      refuse_sizes(any.node, "'", any.node.input(input)->name, "' keeps its shape ", *shape,
                   operand.is_fixed ? ", and is not known to be the same for every sample"
                                    : "; if it comes from another input, give that a new shape too");
    }
  }
}

/// An Expand to sizes that follow the batch, of a constant that has the old batch size already.
std::vector<Patch> shrink_expanded(const Comparison& expand) {
  const Fact& data = expand.after.inputs[0];
  const std::vector<std::int64_t> was = expand.before.integers(1);
  const std::vector<std::int64_t> is = expand.after.integers(1);
  if (!data.is_fixed || !data.contents || was.size() != is.size() || expand.batch->from == 1) return {};
  for (int position = 0; position < std::ssize(is); ++position) {
    const int axis = position + data.contents->rank() - static_cast<int>(is.size());
    const bool is_batch = was[position] == expand.batch->from && is[position] == expand.batch->to;
    if (!is_batch || axis < 0 || data.contents->shape()[axis] != was[position]) continue;
    if (const std::optional<ir::Tensor> sample = common_sample(*data.contents, axis, was[position])) {
      return {{Patch::Kind::Replace, 0, 0, {}, *sample}};
    }
  }
  return {};
}

/// Without a list of axes it drops a batch of 1, and no other.
void check_squeeze(const Comparison& squeeze) {
  const ir::Shape* was = squeeze.before.outputs[0].shape();
  const ir::Shape* is = squeeze.after.outputs[0].shape();
  const bool is_read = std::ranges::any_of(squeeze.node.output()->uses(), [](const ir::Use& use) {
    return use.node != nullptr || use.graph->owner() != nullptr;
  });
  if (was != nullptr && is != nullptr && was->rank() != is->rank() && is_read) {
    refuse_sizes(squeeze.node, "its result would be ", *is, ", where later nodes were made for ", *was);
  }
}

}  // namespace

std::size_t sizes_input(const ir::Node& node) {
  if (node.is("Resize")) return 3;
  if (node.is("MaxUnpool")) return 2;
  return is_among(node, "Reshape Expand AffineGrid CenterCropPad") ? 1 : 0;
}

std::vector<Patch> batch_patches(const Comparison& any) {
  const std::vector<Carrier> carriers = carriers_of(any);
  if (carriers.empty()) return any.node.is("Expand") ? shrink_expanded(any) : std::vector<Patch>{};
  const Carrier& data = carriers.front();
  if (const std::size_t picks = picking_input(data);
      picks != 0 && was_single_sample(data) && any.is_hard_coded(picks)) {
    refuse_sizes(any.node, "its indices into the batch axis were made for one sample");
  }
  std::vector<Patch> patches;
  if (any.node.is("Squeeze") && any.node.output() != nullptr) check_squeeze(any);
  if (any.node.is("Slice") && data.input == 0) mend_slice(data, patches);
  if (sizes_input(any.node) != 0 && data.input == 0) mend_sizes(data, patches);
  if (!works_across(data)) repeat_constants(data, patches);
  return patches;
}

BatchTrace trace_through(const Comparison& any, std::size_t output) {
  BatchTrace trace{any.after.outputs[output].batch.origin};
  const int axis = any.batch_axis(any.before.outputs[output], any.after.outputs[output]);
  const std::int64_t size = axis >= 0 ? (*any.before.outputs[output].shape())[axis] : 0;
  if (size == any.batch->from) trace.outer = 1;
  if (is_among(any.node, "Shape Size")) return trace;

  bool keeps_apart = axis >= 0;
  for (const Carrier& data : carriers_of(any)) {
    const BatchTrace& given = any.after.inputs[data.input].batch;
    if (axis < 0 && is_among(any.node, kBroadcasting) && was_single_sample(data) &&
        any.before.outputs[output].shape() != nullptr &&
        any.before.outputs[output].type == any.after.outputs[output].type) {
      refuse_sizes(any.node, "it broadcasts one sample to ", *any.before.outputs[output].shape());
    }
    const bool agrees = trace.outer == 0 || given.outer == 0 || given.outer == trace.outer;
    keeps_apart = keeps_apart && agrees && data.old_size() == size && !works_across(data);
    if (given.outer != 0) trace = {given.origin, given.outer, trace.guess};
  }
  for (const Fact& input : any.after.inputs) {
    if (input.batch.guess != nullptr) trace.guess = input.batch.guess;
  }
  if (keeps_apart) return trace;
  if (trace.guess != nullptr) {
    refuse_sizes(*trace.guess, "it was made for one sample, and ", any.node.describe(), " may then mix several");
  }
  return {trace.origin, size == any.batch->from ? 1 : 0};
}

}  // namespace minirt::sizes

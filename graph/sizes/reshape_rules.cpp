// A Reshape keeps the order of the elements. So an axis of its data that changes size is a factor of the element
// count, at a certain place in that order, and the size of the target that holds this place must change with it.
#include <algorithm>

#include "sizes/comparison.h"

namespace minirt::sizes {
namespace {

struct Factor {
  /// The old product of the factors ahead of it.
  std::int64_t outer;
  SizeChange change;
  /// Of the data.
  int axis;
};

std::int64_t product_before(const ir::Shape& shape, int axis) { return ir::element_count(shape.slice(0, axis)); }

bool holds(const ir::Shape& shape, int axis, const Factor& factor) {
  return factor.outer % product_before(shape, axis) == 0 &&
         product_before(shape, axis + 1) % (factor.outer * factor.change.from) == 0;
}

bool overlaps(const ir::Shape& shape, int axis, const Factor& factor) {
  return product_before(shape, axis) < factor.outer * factor.change.from &&
         product_before(shape, axis + 1) > factor.outer;
}

std::optional<Factor> batch_factor(const Comparison& reshape) {
  const int axis = reshape.batch_axis(0);
  const std::int64_t outer = reshape.after.inputs[0].batch.outer;
  if (axis < 0 || outer == 0) return std::nullopt;
  return Factor{product_before(*reshape.before.inputs[0].shape(), axis) * outer, reshape.batch_change(0), axis};
}

class TargetMender {
 public:
  explicit TargetMender(const Comparison& reshape)
      : reshape_(reshape),
        old_data_(*reshape.before.inputs[0].shape()),
        new_data_(*reshape.after.inputs[0].shape()),
        result_(*reshape.before.outputs[0].shape()),
        old_target_(reshape.before.integers(1)),
        target_(reshape.after.integers(1)),
        batch_(batch_factor(reshape)) {}

  std::vector<Patch> patches() const {
    const bool is_known = std::ssize(old_target_) == result_.rank() && target_.size() == old_target_.size();
    if (!is_known || old_data_.rank() != new_data_.rank() || old_data_.contains(0)) return {};
    const std::vector<Factor> factors = changed_factors();
    if (adapts_itself(factors.size())) return {};
    std::vector<Patch> patches;
    for (const Factor& factor : factors) {
      const int axis = place_of(factor);
      if (axis < 0 || follows(axis) || target_[axis] == -1) continue;
      if (target_[axis] == 0 || may_be_counted_ahead(axis, factor)) refuse();
      const bool is_copy = axis == factor.axis && result_[axis] == old_data_[axis];
      patches.push_back(
          {Patch::Kind::Scale, 1, axis, factor.change, *reshape_.after.inputs[1].contents, is_copy && zero_copies()});
    }
    return patches;
  }

 private:
  std::vector<Factor> changed_factors() const {
    if (batch_) return {*batch_};
    std::vector<Factor> factors;
    for (int axis = 0; axis < old_data_.rank(); ++axis) {
      if (old_data_[axis] == new_data_[axis]) continue;
      const std::int64_t to = reshape_.is_open ? ir::kUnknown : new_data_[axis];
      factors.push_back({product_before(old_data_, axis), {{reshape_.node.input(0), axis}, old_data_[axis], to}, axis});
    }
    return factors;
  }

  bool zero_copies() const { return !reshape_.node.attributes.get_bool("allowzero", false); }

  /// Whether the target takes this size from what has changed.
  bool follows(int axis) const {
    const bool copies = target_[axis] == 0 && zero_copies() && axis < old_data_.rank();
    return copies ? old_data_[axis] != new_data_[axis] : old_target_[axis] != target_[axis];
  }

  bool adapts_itself(std::size_t changes) const {
    std::size_t following = 0;
    for (int axis = 0; axis < result_.rank(); ++axis) following += follows(axis) ? 1 : 0;
    const bool has_free_size = std::ranges::find(target_, -1) != target_.end();
    return reshape_.after.fault.empty() && following >= (has_free_size ? changes : 1);
  }

  /// The axis of the result that takes the factor; or -1 if several share it, and the target says which of them grows.
  int place_of(const Factor& factor) const {
    std::vector<int> places;
    for (int axis = 0; axis < result_.rank(); ++axis) {
      if (holds(result_, axis, factor)) places.push_back(axis);
    }
    if (!places.empty()) return choose(places, factor);
    for (int axis = 0; axis < result_.rank(); ++axis) {
      if (overlaps(result_, axis, factor) && (follows(axis) || target_[axis] == -1)) return -1;
    }
    refuse();
  }

  /// A factor of 1 fits into the axes on both sides of it, and into every axis of size 1 between them.
  int choose(const std::vector<int>& places, const Factor& factor) const {
    std::vector<int> ones;
    for (const int axis : places) {
      if (follows(axis)) return axis;
      if (result_[axis] == 1) ones.push_back(axis);
    }
    std::size_t ones_ahead = 0;
    while (old_data_[factor.axis] == 1 && static_cast<int>(ones_ahead) < factor.axis &&
           old_data_[factor.axis - 1 - static_cast<int>(ones_ahead)] == 1) {
      ++ones_ahead;
    }
    if (ones_ahead < ones.size()) return ones[ones_ahead];
    if (!ones.empty() && is_surely_batch()) return ones.back();
    for (const int axis : places) {
      if (target_[axis] == -1) return axis;
    }
    // The last axis holds features, as a rule.
    return places.back() + 1 == result_.rank() ? places.front() : places.back();
  }

  /// [-1,160] on 160 numbers may mean one row of any length, or any number of rows.
  bool may_be_counted_ahead(int axis, const Factor& factor) const {
    return !is_surely_batch() && reshape_.after.fault.empty() && axis > 0 && target_[axis - 1] == -1 &&
           result_[axis - 1] == 1 && factor.change.from > 1;
  }

  bool is_surely_batch() const { return batch_ && reshape_.batch->is_certain; }

  [[noreturn]] void refuse() const {
    refuse_sizes(reshape_.node, "its target ", target_, " was made for ", old_data_,
                 ", and does not say which of its sizes would change for ", new_data_);
  }

  const Comparison& reshape_;
  const ir::Shape& old_data_;
  const ir::Shape& new_data_;
  const ir::Shape& result_;
  std::vector<std::int64_t> old_target_;
  std::vector<std::int64_t> target_;
  std::optional<Factor> batch_;
};

}  // namespace

std::vector<Patch> reshape_patches(const Comparison& reshape) { return TargetMender(reshape).patches(); }

BatchTrace trace_through_reshape(const Comparison& reshape, bool is_patched) {
  const std::optional<Factor> factor = batch_factor(reshape);
  const int axis = reshape.batch_axis(reshape.before.outputs[0], reshape.after.outputs[0]);
  const ir::Shape* result = reshape.before.outputs[0].shape();
  if (!factor || axis < 0 || result->contains(0) || !holds(*result, axis, *factor)) return trace_through(reshape, 0);

  BatchTrace trace = reshape.after.inputs[0].batch;
  trace.outer = factor->outer / product_before(*result, axis);
  const bool is_computed = !is_patched && reshape.node.is("Reshape") && !reshape.is_hard_coded(1);
  const bool stays = axis == factor->axis && (*result)[axis] == (*reshape.before.inputs[0].shape())[axis];
  if (reshape.batch->from == 1 && !is_computed && !stays && (is_patched || reshape.batch->is_certain)) {
    trace.guess = &reshape.node;
  }
  return trace;
}

}  // namespace minirt::sizes

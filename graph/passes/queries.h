// Reads what rules ask of nodes and values, whichever opset spelled it. Null values are accepted throughout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "passes/rewriter.h"

namespace minirt::passes {

using Integers = std::vector<std::int64_t>;

/// Before this opset, binary operators broadcast by rules of their own.
inline constexpr int kNumpyBroadcasting = 7;

/// Whether `word` is one of `words`, which stand between spaces.
bool lists(std::string_view words, std::string_view word);

/// Null if the rank is unknown.
const ir::Shape* shape_of(const Value* value);
std::optional<int> rank_of(const Value* value);
DType dtype_of(const Value* value);

/// The contents of a constant of an integer type.
std::optional<Integers> constant_integers(const Value* value);
/// The number that fills a constant which is not empty.
std::optional<double> uniform_value(const Value* value);
/// Whether broadcasting `value` with `operand` certainly leaves its shape as it is.
bool keeps_shape(const Value* value, const Value* operand);
/// Whether `add` may become the bias of the product that it follows, which a kernel may add first and not last.
bool adds_in_any_order(Rewriter& graph, const Node& add, const Value* addend);

/// A list that was an attribute, and became input 1 at some opset.
struct ListOperand {
  std::string_view attribute;
  int input_since;

  /// Empty if it is absent; nothing if it is not constant.
  std::optional<Integers> read(const Node& node) const;
  void write(Rewriter& graph, Node& node, const Integers& list) const;
};

/// Of Squeeze and Unsqueeze.
inline constexpr ListOperand kAxes{"axes", 13};

/// `axis` counted from the front; nothing if it is out of range, or negative while the rank is unknown.
std::optional<std::int64_t> from_front(std::int64_t axis, std::optional<int> rank);
/// The same for a set of axes, sorted; nothing also if it is empty or repeats an axis.
std::optional<Integers> sorted_axes(std::optional<Integers> axes, std::optional<int> rank);
/// Whether two axes of tensors of one rank are certainly the same.
bool is_same_axis(std::int64_t a, std::int64_t b, std::optional<int> rank);

/// The permutation of a Transpose; nothing if it is invalid, or absent while the rank is unknown.
std::optional<Integers> permutation_of(const Node& transpose, std::optional<int> rank);
bool is_identity(const Integers& permutation);

}  // namespace minirt::passes

// Folds shape arithmetic as far as dimensions are known, even where others beside them are not.
#include <algorithm>
#include <limits>

#include "passes/queries.h"
#include "passes/rules/rules.h"
#include "passes/rules/slice_spec.h"

namespace minirt::passes {
namespace {

/// An element of a short list of integers: a number, dimension `axis` of `source`, or neither.
struct Element {
  std::optional<std::int64_t> number;
  const Value* source = nullptr;
  std::int64_t axis = 0;
};

using Elements = std::vector<Element>;

/// Follows a list of integers back through the operators that only move its elements.
class Tracer {
 public:
  /// Nothing if `value` is not such a list, of known length.
  std::optional<Elements> trace(const Value* value) {
    const ir::Shape* shape = shape_of(value);
    const DType dtype = dtype_of(value);
    if (shape == nullptr || shape->rank() > 1 || (dtype != DType::Int64 && dtype != DType::Int32)) return std::nullopt;
    const std::int64_t length = ir::element_count(*shape);
    if (length == ir::kUnknown || length > kMaxLength) return std::nullopt;
    Elements elements;
    if (const std::optional<Integers> numbers = constant_integers(value)) {
      for (const std::int64_t number : *numbers) elements.push_back({number});
    } else if (value->producer() != nullptr && value->producer()->domain.empty() && steps_left_-- > 0) {
      elements = through(*value->producer());
    }
    if (std::ssize(elements) != length) elements.assign(length, {});
    return elements;
  }

 private:
  static constexpr std::int64_t kMaxLength = 64;

  /// This and its helpers give an empty list where they cannot tell.
  Elements through(const Node& node) {
    if (node.is("Shape")) return dimensions(node);
    if (node.is("Concat")) return joined(node);
    if (node.is("Gather")) return gathered(node);
    if (node.is("Slice")) return sliced(node);
    if (node.is("Cast")) return converted(node);
    const bool keeps_elements = node.is("Unsqueeze") || node.is("Squeeze") || node.is("Reshape") || node.is("Identity");
    return keeps_elements ? first_input(node) : Elements{};
  }

  Elements first_input(const Node& node) { return trace(node.input(0)).value_or(Elements{}); }

  static Elements dimensions(const Node& node) {
    const ir::Shape* shape = shape_of(node.input(0));
    if (shape == nullptr) return {};
    const AxisSlice range{.start = node.attributes.get_int("start", 0),
                          .end = node.attributes.get_int("end", shape->rank())};
    const ir::Positions axes = positions_of(range, shape->rank());
    Elements elements;
    for (std::int64_t axis = axes.first; axis < axes.first + axes.count; ++axis) {
      elements.push_back({std::nullopt, node.input(0), axis});
      if ((*shape)[axis] != ir::kUnknown) elements.back().number = (*shape)[axis];
    }
    return elements;
  }

  Elements joined(const Node& node) {
    Elements elements;
    for (const Value* input : node.inputs()) {
      const std::optional<Elements> part = trace(input);
      if (!part) return {};
      elements.insert(elements.end(), part->begin(), part->end());
    }
    return elements;
  }

  Elements gathered(const Node& node) {
    const Elements data = first_input(node);
    if (data.empty()) return {};
    Elements elements;
    for (const std::int64_t index : constant_integers(node.input(1)).value_or(Integers{})) {
      if (index < -std::ssize(data) || index >= std::ssize(data)) return {};
      elements.push_back(data[index < 0 ? index + std::ssize(data) : index]);
    }
    return elements;
  }

  Elements sliced(const Node& node) {
    const Elements data = first_input(node);
    const std::optional<std::vector<AxisSlice>> slices = read_slice(node);
    if (!slices) return {};
    const ir::Positions positions = positions_of(slices->front(), std::ssize(data));
    Elements elements;
    for (std::int64_t index = 0; index < positions.count; ++index) {
      elements.push_back(data[positions.first + index * positions.step]);
    }
    return elements;
  }

  Elements converted(const Node& node) {
    Elements elements = first_input(node);
    const auto overflows = [](const Element& element) {
      return element.number && *element.number != static_cast<std::int32_t>(*element.number);
    };
    const bool loses =
        dtype_of(node.output()) == DType::Int32 && std::any_of(elements.begin(), elements.end(), overflows);
    return loses ? Elements{} : elements;
  }

  /// Bounds the work for one question, which keeps the passes linear.
  int steps_left_ = 64;
};

}  // namespace

// Before: Gather(Shape(x), 1), or a Slice of it, where those dimensions are known    After: an initializer
bool fold_known_dimensions(Rewriter& graph, Node& node) {
  Value* output = node.output();
  const std::optional<Elements> elements = Tracer().trace(output);
  if (!elements) return false;
  Integers numbers;
  for (const Element& element : *elements) {
    if (!element.number) return false;
    numbers.push_back(*element.number);
  }
  graph.fold(*output, ir::Tensor::from_integers(output->type.dtype, *output->type.shape, numbers));
  return true;
}

// Before: Shape(x) or Size(x), where the dimensions are known    After: an initializer
bool eliminate_shape_op(Rewriter& graph, Node& node) {
  if (node.is("Shape")) return fold_known_dimensions(graph, node);
  const ir::Shape* shape = shape_of(node.input(0));
  if (shape == nullptr || !ir::is_concrete(*shape) || node.output() == nullptr) return false;
  const Integers count{ir::element_count(*shape)};
  graph.fold(*node.output(), ir::Tensor::from_integers(DType::Int64, {}, count));
  return true;
}

// Before: Reshape(x, Concat(2, n, 3))    After: Reshape(x, [2,-1,3])
// A dimension of x that stays on its axis becomes 0, which copies it.
bool fuse_concat_into_reshape(Rewriter& graph, Node& reshape) {
  if (Rewriter::constant(reshape.input(1)) != nullptr) return false;
  const std::optional<Elements> elements = Tracer().trace(reshape.input(1));
  if (!elements) return false;
  const bool zero_is_zero = reshape.attributes.get_bool("allowzero", false);
  Integers target;
  int open = 0;
  for (const Element& element : *elements) {
    if (element.number == 0 && zero_is_zero) return false;
    const bool is_copy = element.source == reshape.input(0) && element.axis == std::ssize(target);
    if (!element.number && !is_copy) ++open;
    target.push_back(element.number.value_or(is_copy ? 0 : -1));
  }
  // A -1 has one solution only if it stands alone, beside dimensions that cannot be 0.
  if (open > 0 && std::count_if(target.begin(), target.end(), [](std::int64_t dim) { return dim <= 0; }) > 1) {
    return false;
  }
  reshape.attributes.erase("allowzero");
  graph.set_input(reshape, 1, graph.add_constant(ir::Tensor::int64_list(target), "shape"));
  return true;
}

}  // namespace minirt::passes

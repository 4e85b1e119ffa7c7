#include "passes/integer_lists.h"

#include <algorithm>

#include "passes/queries.h"
#include "passes/slice_spec.h"

namespace minirt::passes {
namespace {

/// Follows a list of integers back through the operators that only move its elements.
class Tracer {
 public:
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
    if (node.is("Where")) return without_placeholders(node);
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

  /// Where(Equal(list, -1), 1, list), as PyTorch exports the target of an Expand. No dimension is negative.
  Elements without_placeholders(const Node& where) {
    const Node* equal = Rewriter::producer(where.input(0), "Equal");
    if (equal == nullptr || equal->input(0) != where.input(2) || uniform_value(equal->input(1)) != -1 ||
        uniform_value(where.input(1)) != 1) {
      return {};
    }
    Elements elements = trace(where.input(2)).value_or(Elements{});
    for (Element& element : elements) {
      if (element.number == -1) element.number = 1;
    }
    return elements;
  }

  /// Bounds the work for one question, which keeps the passes linear.
  int steps_left_ = 64;
};

}  // namespace

std::optional<Elements> trace_elements(const Value* value) { return Tracer().trace(value); }

}  // namespace minirt::passes

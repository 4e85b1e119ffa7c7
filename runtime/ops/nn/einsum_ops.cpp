// Einsum, as views, sums and matrix products.
#include <algorithm>

#include "ops/nn/einsum_equation.h"
#include "ops/operator.h"

namespace minirt::runtime {
namespace {

/// A tensor on its way through a contraction. Its labels are distinct, and none of its axes has length 1.
struct Factor {
  Term term;
  Labels labels;
};

int64_t position(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

Labels filter(const Labels& labels, FunctionRef<bool(int64_t)> keeps) {
  Labels kept;
  for (const int64_t label : labels) {
    if (keeps(label)) kept.push_back(label);
  }
  return kept;
}

Labels joined(Labels first, const Labels& second, const Labels& third) {
  first.append(second);
  first.append(third);
  return first;
}

/// Multiplies the operands from left to right, and sums over each label as soon as nothing later needs it.
class Contractor {
 public:
  Contractor(Expansion& node, const Contraction& contraction) : node_(node), contraction_(contraction) {
    for (int input = 0; input < node.input_count(); ++input) factors_.push_back(simplified(input));
  }

  Term result() {
    Factor product = factors_[0];
    for (std::size_t next = 1; next < factors_.size(); ++next) product = multiply(product, next);
    product = summed(product, factors_.size(), {});
    const Labels order = filter(contraction_.output, [&](int64_t label) { return product.labels.contains(label); });
    return node_.reshape(arranged(product, order), contraction_.output_shape);
  }

 private:
  /// Drops axes of length 1, which is all there is to broadcasting, and takes diagonals.
  Factor simplified(int input) {
    Labels distinct;
    Shape shape;
    Dims targets;
    for (int axis = 0; axis < node_.rank(input); ++axis) {
      const int64_t label = contraction_.inputs[input][axis];
      if (node_.shape(input)[axis] == 1) continue;
      if (!distinct.contains(label)) distinct.push_back(label);
      shape.push_back(node_.shape(input)[axis]);
      targets.push_back(position(distinct, label));
    }
    const Term term = node_.reshape(node_.input(input), shape);
    return {distinct.rank() == shape.rank() ? term : node_.apply("Diagonal", {term}, {{"targets", targets}}), distinct};
  }

  /// Whether the result has the label, or an operand from `first` on.
  bool is_needed(int64_t label, std::size_t first) const {
    return contraction_.output.contains(label) ||
           std::any_of(factors_.begin() + static_cast<std::ptrdiff_t>(first), factors_.end(),
                       [&](const Factor& factor) { return factor.labels.contains(label); });
  }

  Factor summed(const Factor& factor, std::size_t first_pending, const Labels& partner) {
    const auto keeps = [&](int64_t label) { return partner.contains(label) || is_needed(label, first_pending); };
    Dims axes;
    for (int axis = 0; axis < factor.labels.rank(); ++axis) {
      if (!keeps(factor.labels[axis])) axes.push_back(axis);
    }
    if (axes.empty()) return factor;
    return {node_.apply("ReduceSum", {factor.term, node_.ints(axes)}, {{"keepdims", 0}}), filter(factor.labels, keeps)};
  }

  static Dims axes_of(const Factor& factor, const Labels& labels) {
    Dims axes;
    for (const int64_t label : labels) axes.push_back(position(factor.labels, label));
    return axes;
  }

  Shape lengths(const Factor& factor, const Labels& labels) const {
    Shape shape;
    for (const int64_t axis : axes_of(factor, labels)) shape.push_back(node_.shape_of(factor.term)[axis]);
    return shape;
  }

  Term arranged(const Factor& factor, const Labels& order) {
    return order == factor.labels ? factor.term : node_.transpose(factor.term, axes_of(factor, order));
  }

  Term as_matrices(const Factor& factor, const Labels& batch, const Labels& rows, const Labels& columns) {
    Shape shape = lengths(factor, batch);
    shape.append({ir::element_count(lengths(factor, rows)), ir::element_count(lengths(factor, columns))});
    return node_.reshape(arranged(factor, joined(batch, rows, columns)), shape);
  }

  Factor multiply(const Factor& product, std::size_t next) {
    const Factor a = summed(product, next, {});
    const Factor b = summed(factors_[next], next + 1, a.labels);
    const Labels shared = filter(a.labels, [&](int64_t label) { return b.labels.contains(label); });
    const Labels batch = filter(shared, [&](int64_t label) { return is_needed(label, next + 1); });
    const Labels depth = filter(shared, [&](int64_t label) { return !batch.contains(label); });
    const Labels rows = filter(a.labels, [&](int64_t label) { return !shared.contains(label); });
    const Labels columns = filter(b.labels, [&](int64_t label) { return !shared.contains(label); });

    // With nothing to sum over, the operands are columns and rows, whose product is a broadcast.
    const Term matrices = node_.apply(depth.empty() ? "Mul" : "MatMul",
                                      {as_matrices(a, batch, rows, depth), as_matrices(b, batch, depth, columns)});
    return {node_.reshape(matrices, joined(lengths(a, batch), lengths(a, rows), lengths(b, columns))),
            joined(batch, rows, columns)};
  }

  Expansion& node_;
  const Contraction& contraction_;
  InlineVector<Factor, kMostEinsumOperands> factors_;
};

class Einsum final : public Operator {
 public:
  explicit Einsum(const NodeSpec& spec) : equation_(spec.attributes.get_string("equation"), spec.inputs.size()) {}

  void infer_shapes(InferContext& node) const override {
    for (int input = 1; input < node.input_count(); ++input) node.require_same_dtype({0, input});
    node.set_shape(0, bind(node).output_shape);
  }

  bool expand(Expansion& node) const override {
    const Contraction contraction = bind(node);
    node.set_output(0, Contractor(node, contraction).result());
    return true;
  }

 private:
  Contraction bind(const TypeContext& node) const {
    return equation_.bind([&](int input) -> const Shape& { return node.shape(input); });
  }

  EinsumEquation equation_;
};

/// A view in which axis i of the input becomes axis targets[i]. Axes with the same target advance together.
class Diagonal final : public Operator {
 public:
  explicit Diagonal(const NodeSpec& spec) : targets_(spec.attributes.get_ints("targets")) {}

  void infer_shapes(InferContext& node) const override {
    Shape shape = Shape::filled(*std::max_element(targets_.begin(), targets_.end()) + 1, 0);
    for (int axis = 0; axis < targets_.rank(); ++axis) shape[targets_[axis]] = node.shape(0)[axis];
    node.set_shape(0, shape);
  }

  void arrange(LayoutContext& node) const override {
    Strides strides = Strides::filled(node.output_shape(0).rank(), 0);
    for (int axis = 0; axis < targets_.rank(); ++axis) strides[targets_[axis]] += node.strides(0)[axis];
    node.view(0, 0, strides);
  }

 private:
  Dims targets_;
};

constexpr OperatorEntry kEinsumOps[] = {
    {"Einsum", {12}, {1, kNoLimit}, {1, 1}, ir::kNumbers, Kernels::Backend, make<Einsum>},
    {"Diagonal", {}, {1, 1}, {1, 1}, ir::kNumbers, Kernels::Backend, make<Diagonal>, kPrivateDomain},
};

}  // namespace

OperatorTable einsum_ops() { return kEinsumOps; }

}  // namespace minirt::runtime

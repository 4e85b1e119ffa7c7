#include "random_graph.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "ir/failure.h"
#include "ir/shape.h"
#include "support/numbers.h"

namespace minirt::test {
namespace {

using ir::Dims;
using ir::text;

/// A float32 tensor that is not empty, with the shape that it has when open dimensions are 3.
struct Term {
  std::string name;
  Dims shape;

  int rank() const { return shape.rank(); }
};

/// Each step adds nodes that read `x`, or gives `x` back if they do not suit it.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed), opset_(one_of({10, 11, 13, 18})) {}

  std::string generate() {
    Dims shape;
    for (std::int64_t rank = one_of({2, 3, 4, 4}); rank > 0; --rank) shape.push_back(one_of({1, 2, 3, 3, 4}));
    std::string declared = text(shape);
    if (random_.chance(0.5F)) std::replace(declared.begin(), declared.end(), '3', '?');
    text_ = text("opset ", opset_, "\ninput x: float32", declared, "\ninput flag: bool[]\n");
    std::vector<Term> terms{{"x", shape}};
    for (int count = 0; count < 6; ++count) {
      follow_recipe(random_.chance(0.8F) ? terms.back() : terms[below(std::ssize(terms))], terms);
    }
    if (random_.chance(0.1F)) constant({2});
    std::string outputs = terms.back().name;
    for (const Term& term : terms) outputs += random_.chance(0.15F) ? ", " + term.name : "";
    return text_ + "output " + outputs;
  }

 private:
  using Step = Term (Generator::*)(const Term&);
  using G = Generator;

  void follow_recipe(Term term, std::vector<Term>& terms) {
    static const std::vector<std::vector<Step>> recipes{{&G::pad, &G::conv, &G::norm},
                                                        {&G::conv, &G::binary, &G::binary},
                                                        {&G::pad, &G::pool},
                                                        {&G::transpose, &G::transpose},
                                                        {&G::transpose, &G::gemm},
                                                        {&G::matmul, &G::binary},
                                                        {&G::reshape, &G::reshape},
                                                        {&G::squeeze, &G::squeeze},
                                                        {&G::unsqueeze, &G::unsqueeze, &G::squeeze},
                                                        {&G::squeeze, &G::unsqueeze},
                                                        {&G::reduce, &G::unsqueeze},
                                                        {&G::slice, &G::slice},
                                                        {&G::concat, &G::concat},
                                                        {&G::unary, &G::unary},
                                                        {&G::bound, &G::bound},
                                                        {&G::expand, &G::binary},
                                                        {&G::casts, &G::branch},
                                                        {&G::projections},
                                                        {&G::recurrence},
                                                        {&G::log_softmax, &G::selection}};
    for (const Step step : recipes[below(std::ssize(recipes))]) {
      const Term result = (this->*step)(term);
      if (ir::element_count(result.shape) > 400 || result.rank() < 1 || result.rank() > 6) continue;
      term = result;
      terms.push_back(term);
    }
  }

  std::int64_t below(std::int64_t count) { return random_.integer(0, count - 1); }
  std::int64_t one_of(const Dims& choices) { return choices[below(choices.rank())]; }
  std::string pick(const std::vector<std::string>& choices) { return choices[below(std::ssize(choices))]; }
  std::int64_t spelled(std::int64_t axis, int rank) {
    return opset_ >= 11 && random_.chance(0.5F) ? axis - rank : axis;
  }

  Term node(const std::string& call, const Dims& shape) {
    const std::string name = text("t", ++names_);
    text_ += name + " = " + call + "\n";
    return {name, shape};
  }

  /// An initializer, an input with a default, or a Constant node; `fill` is a number, or empty for random ones.
  std::string constant(const Dims& shape, const std::string& fill = "") {
    if (!fill.empty() && random_.chance(0.3F))
      return node(text("Constant(value=float32", shape, "{", fill, "})"), {}).name;
    const std::string name = text("c", ++names_);
    const std::string contents = fill.empty() ? "random" : "{" + fill + "}";
    text_ += text(random_.chance(0.05F) ? "input " : "const ", name, ": float32", shape, " = ", contents, "\n");
    return name;
  }

  static std::string integers(const Dims& list) {
    const std::string numbers = text(list);
    return text("int64[", list.rank(), "]{", numbers.substr(1, numbers.size() - 2), "}");
  }

  std::string list_operand(const std::string& attribute, int input_since, const Dims& list) const {
    return opset_ < input_since ? text(", ", attribute, "=", list) : ", " + integers(list);
  }

  /// Broadcasts with `shape`, and now and then grows it.
  Dims operand_shape(const Dims& shape) {
    Dims operand = shape.slice(below(shape.rank() + 1));
    for (std::int64_t& dim : operand) dim = random_.chance(0.6F) ? 1 : dim;
    if (operand.rank() == shape.rank() && random_.chance(0.3F)) operand.insert(0, one_of({1, 2}));
    return operand;
  }

  Term unary(const Term& x) {
    return node(text(pick({"Relu", "Relu", "Abs", "Neg", "Identity", "Dropout"}), "(", x.name, ")"), x.shape);
  }

  Term binary(const Term& x) {
    const Dims shape = operand_shape(x.shape);
    const std::string op = pick({"Add", "Add", "Sub", "Mul", "Div"});
    const std::string other = constant(shape, op == "Div" ? pick({"1", "-2"}) : pick({"", "", "0", "1"}));
    const bool swaps = op != "Div" && random_.chance(0.3F);
    return node(text(op, "(", swaps ? other : x.name, ", ", swaps ? x.name : other, ")"),
                ir::broadcast(x.shape, shape));
  }

  Term bound(const Term& x) {
    const Dims shape = Dims::filled(one_of({0, 0, 1, 5}), 1);
    const std::string limit = constant(shape);
    return node(text(pick({"Min", "Max"}), "(", x.name, ", ", limit, ")"), ir::broadcast(x.shape, shape));
  }

  Term casts(const Term& x) {
    const Term converted = node(text("Cast(", x.name, ", to=", one_of({1, 6, 11}), ")"), x.shape);
    return node(opset_ >= 15 ? text("CastLike(", converted.name, ", x)") : text("Cast(", converted.name, ", to=1)"),
                x.shape);
  }

  Term log_softmax(const Term& x) {
    const Term small = node(text("Tanh(", x.name, ")"), x.shape);
    const Term softmax = node(text("Softmax(", small.name, ", axis=", below(x.rank()), ")"), x.shape);
    return node(text("Log(", softmax.name, ")"), x.shape);
  }

  Term selection(const Term& x) {
    const std::string limit = constant({}, "-0.9");
    const std::string condition =
        node(text("Not(", node(text("Less(", x.name, ", ", limit, ")"), {}).name, ")"), {}).name;
    return node(text("Where(", condition, ", ", x.name, ", ", limit, ")"), x.shape);
  }

  Term branch(const Term& x) {
    std::string branches;
    for (const char* name : {"then_branch", "else_branch"}) {
      const std::string outer = std::exchange(text_, "");
      const Term result = unary(unary(x));
      branches += text(", ", name, "={\n", std::exchange(text_, outer), "output ", result.name, "\n}");
    }
    return node("If(" + pick({"flag", "bool[]{0}", "bool[]{1}"}) + branches + ")", x.shape);
  }

  Term transpose(const Term& x) {
    Dims order = Dims::filled(x.rank(), 0);
    std::iota(std::make_reverse_iterator(order.end()), std::make_reverse_iterator(order.begin()), 0);
    if (random_.chance(0.2F)) return node(text("Transpose(", x.name, ")"), x.shape.permuted(order));
    for (int axis = 1; axis < x.rank(); ++axis) std::swap(order[axis], order[below(axis + 1)]);
    return node(text("Transpose(", x.name, ", perm=", order, ")"), x.shape.permuted(order));
  }

  Term reshape(const Term& x) {
    const std::int64_t kept = below(x.rank());
    const std::int64_t rest = ir::element_count(x.shape.slice(kept));
    if (random_.chance(0.25F)) {
      return node(text("Flatten(", x.name, ", axis=", kept, ")"), {ir::element_count(x.shape) / rest, rest});
    }
    Dims shape = x.shape.slice(0, kept);
    shape.push_back(rest);
    Dims target = shape;
    for (int axis = 0; axis < kept; ++axis) target[axis] *= below(2);
    if (random_.chance(0.5F)) target.back() = -1;
    if (kept == 0 || random_.chance(0.5F)) return node(text("Reshape(", x.name, ", ", integers(target), ")"), shape);
    const std::string dims = node(text("Shape(", x.name, ")"), {}).name;
    const std::string call = random_.chance(0.5F) ? text("Gather(", dims, ", int64[1]{0})")
                                                  : text("Slice(", dims, ", int64[1]{0}, int64[1]{1})");
    const Term joined = node(text("Concat(", node(call, {}).name, ", ", integers(target.slice(1)), ", axis=0)"), {});
    return node(text("Reshape(", x.name, ", ", joined.name, ")"), shape);
  }

  Term squeeze(const Term& x) {
    const std::int64_t axis = std::find(x.shape.begin() + below(x.rank()), x.shape.end(), 1) - x.shape.begin();
    if (axis == x.rank()) return x;
    Dims shape = x.shape;
    shape.erase(axis);
    return node(text("Squeeze(", x.name, list_operand("axes", 13, {spelled(axis, x.rank())}), ")"), shape);
  }

  Term unsqueeze(const Term& x) {
    const std::int64_t axis = below(x.rank() + 1);
    Dims shape = x.shape;
    shape.insert(axis, 1);
    return node(text("Unsqueeze(", x.name, list_operand("axes", 13, {spelled(axis, shape.rank())}), ")"), shape);
  }

  Term reduce(const Term& x) {
    const std::int64_t axis = below(x.rank());
    const std::int64_t keeps = one_of({0, 0, 1});
    Dims shape = x.shape;
    shape.erase(axis);
    if (keeps == 1) shape.insert(axis, 1);
    const std::string axes = list_operand("axes", 18, {spelled(axis, x.rank())});
    return node(text("ReduceMax(", x.name, axes, ", keepdims=", keeps, ")"), shape);
  }

  Term expand(const Term& x) {
    const Dims shape = operand_shape(x.shape);
    return node(text("Expand(", x.name, ", ", integers(shape), ")"), ir::broadcast(x.shape, shape));
  }

  Term slice(const Term& x) {
    const std::int64_t axis = below(x.rank());
    const std::int64_t length = x.shape[axis];
    const std::int64_t start = below(length);
    const std::int64_t step = one_of({1, 1, 2, -1, -2});
    Dims shape = x.shape;
    shape[axis] = 1 + (step > 0 ? (length - 1 - start) / step : start / -step);
    const std::int64_t end = step > 0 ? one_of({length, INT64_MAX}) : one_of({-length - 1, INT64_MIN});
    std::string call = "Slice(" + x.name;
    for (const std::int64_t number : {start - length * below(2), end, spelled(axis, x.rank()), step}) {
      call += ", " + integers({number});
    }
    return node(call + ")", shape);
  }

  Term concat(const Term& x) {
    const std::int64_t axis = one_of({0, x.rank() - 1});
    Dims other = x.shape;
    other[axis] = below(3);
    Dims shape = x.shape;
    shape[axis] += other[axis];
    if (other[axis] == 0 && random_.chance(0.5F)) {
      return node(text("Split(", x.name, list_operand("split", 13, {shape[axis]}), ", axis=", axis, ")"), shape);
    }
    const std::string more = constant(other);
    return node(text("Concat(", more, ", ", x.name, ", axis=", spelled(axis, x.rank()), ")"), shape);
  }

  Term pad(const Term& x) {
    Dims pads = Dims::filled(2 * x.rank(), 0);
    Dims shape = x.shape;
    for (int axis = random_.chance(0.1F) ? 0 : 2; axis < x.rank(); ++axis) {
      pads[axis] = one_of({0, 1, 1, shape[axis] > 1 ? -1 : 0});
      pads[x.rank() + axis] = below(2);
      shape[axis] += pads[axis] + pads[x.rank() + axis];
    }
    const std::string fill = pick({"0.0", "0.0", "0.0", "0.5"});
    const std::string value = opset_ < 11 ? ", value=" + fill : ", float32[]{" + fill + "}";
    return node(text("Pad(", x.name, list_operand("pads", 11, pads), value, ")"), shape);
  }

  /// The attributes of a window of 2 on each spatial axis. Updates `shape` for it.
  std::string window(Dims& shape) {
    const int spatial = shape.rank() - 2;
    Dims pads = Dims::filled(2 * spatial, 0);
    for (int axis = 0; axis < spatial; ++axis) {
      pads[spatial + axis] = shape[2 + axis] == 1 ? 1 : one_of({0, 0, 1});
      shape[2 + axis] += pads[spatial + axis] - 1;
    }
    return text(", kernel_shape=", Dims::filled(spatial, 2), ", pads=", pads);
  }

  Term pool(const Term& x) {
    if (x.rank() != 3 && x.rank() != 4) return x;
    Dims shape = x.shape;
    const std::string attributes = window(shape);
    if (random_.chance(0.4F)) return node(text("MaxPool(", x.name, attributes, ")"), shape);
    return node(text("AveragePool(", x.name, attributes, ", count_include_pad=", below(2), ")"), shape);
  }

  Term conv(const Term& x) {
    if (x.rank() != 3 && x.rank() != 4) return x;
    Dims shape = x.shape;
    shape[1] = random_.integer(1, 3);
    Dims weight{shape[1], x.shape[1]};
    weight.append(Dims::filled(x.rank() - 2, 2));
    std::string call = text("Conv(", x.name, ", ", constant(weight));
    if (random_.chance(0.5F)) call += ", " + constant({shape[1]});
    call += window(shape) + ")";
    Term first = node(call, shape);
    if (random_.chance(0.7F)) return first;
    const std::string twin = node(call, shape).name;
    return node(text("Add(", norm(first).name, ", ", twin, ")"), shape);
  }

  Term norm(const Term& x) {
    if (x.rank() < 2) return x;
    std::string call = "BatchNormalization(" + x.name;
    for (const char* fill : {"", "", "", "0.7"}) call += ", " + constant({x.shape[1]}, fill);
    return node(call + ")", x.shape);
  }

  Term product(const Term& x, std::int64_t width) {
    Dims shape = x.shape;
    shape.back() = width;
    const std::string weight = constant({x.shape.back(), width});
    const bool is_einsum = opset_ >= 12 && x.rank() == 3 && random_.chance(0.5F);
    return node(is_einsum ? text("Einsum(", x.name, ", ", weight, ", equation=\"bij,jk->bik\")")
                          : text("MatMul(", x.name, ", ", weight, ")"),
                shape);
  }

  Term matmul(const Term& x) { return product(x, random_.integer(1, 3)); }

  Term gemm(const Term& x) {
    if (x.rank() != 2) return x;
    const std::int64_t flips = below(2);
    const std::string weight = constant({x.shape[1 - flips], 2});
    return node(text("Gemm(", x.name, ", ", weight, ", float32[2]{1,2}, transA=", flips, ")"), {x.shape[flips], 2});
  }

  Term projections(const Term& x) {
    std::string parts;
    Term part;
    for (int count = 0; count < 3; ++count) {
      part = product(x, 2);
      if (random_.chance(0.6F)) part = node(text("Add(", part.name, ", ", constant({2}), ")"), part.shape);
      parts += (count > 0 ? ", " : "") + part.name;
    }
    return node("Max(" + parts + ")", part.shape);
  }

  Term recurrence(const Term& x) {
    if (x.rank() != 3) return x;
    const std::string input_weight = constant({1, 2, x.shape[2]});
    const std::string state_weight = constant({1, 2, 2});
    const std::string state = constant({1, x.shape[1], 2}, pick({"", "0"}));
    return node(text("RNN(", x.name, ", ", input_weight, ", ", state_weight, ", _, _, ", state, ", hidden_size=2)"),
                {x.shape[0], 1, x.shape[1], 2});
  }

  Random random_;
  std::int64_t opset_;
  std::string text_;
  int names_ = 0;
};

}  // namespace

std::string random_graph(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace minirt::test

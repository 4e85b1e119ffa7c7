// Rules for MatMul, Gemm and Einsum.
#include <algorithm>
#include <cctype>
#include <string>

#include "ir/dtype.h"
#include "passes/queries.h"
#include "passes/rules/rules.h"

namespace minirt::passes {
namespace {

struct Equation {
  std::string left;
  std::string right;
  std::string result;
};

bool has(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

bool are_distinct_letters(std::string_view term) {
  for (std::size_t index = 0; index < term.size(); ++index) {
    if (std::isalpha(static_cast<unsigned char>(term[index])) == 0 || term.find(term[index]) != index) return false;
  }
  return term.size() >= 2;
}

/// Reads "left,right->result", where no term repeats a letter or has an ellipsis.
std::optional<Equation> parse_equation(std::string text) {
  std::erase(text, ' ');
  const std::size_t comma = text.find(',');
  const std::size_t arrow = text.find("->");
  if (arrow == std::string::npos || comma > arrow) return std::nullopt;
  Equation equation{text.substr(0, comma), text.substr(comma + 1, arrow - comma - 1), text.substr(arrow + 2)};
  const bool is_plain = are_distinct_letters(equation.left) && are_distinct_letters(equation.right) &&
                        are_distinct_letters(equation.result);
  return is_plain ? std::optional(equation) : std::nullopt;
}

/// The order in which MatMul needs the axes of `term`: as many of the last batch axes as it has room for, and then
/// `row` and `column`. Nothing if the term has other axes than those.
std::optional<Integers> order_for_matmul(const std::string& term, std::string_view batch, char row, char column) {
  if (term.size() > batch.size() + 2) return std::nullopt;
  Integers order;
  for (const char letter : std::string(batch.substr(batch.size() + 2 - term.size())) + row + column) {
    if (!has(term, letter)) return std::nullopt;
    order.push_back(static_cast<std::int64_t>(term.find(letter)));
  }
  return order;
}

Value* transposed(Rewriter& graph, Value* value, const Integers& order) {
  return is_identity(order) ? value : graph.add("Transpose", {value}, {{"perm", order}});
}

/// The length of an axis of an operand of Einsum; 0 if the operand has another rank than its term.
std::int64_t length_of(const Value* operand, const std::string& term, char letter) {
  const ir::Shape* shape = shape_of(operand);
  if (shape == nullptr) return ir::kUnknown;
  return shape->size() == term.size() ? (*shape)[static_cast<std::int64_t>(term.find(letter))] : 0;
}

}  // namespace

// Before: MatMul(a, b) + c, for matrices and a c that does not grow their product    After: Gemm(a, b, c)
bool fuse_matmul_add_bias_into_gemm(Rewriter& graph, Node& add) {
  if (add.opset < kNumpyBroadcasting || !ir::kFloats.contains(dtype_of(add.output()))) return false;
  for (const int side : {0, 1}) {
    const Node* product = Rewriter::sole_producer(add.input(side), "MatMul");
    Value* bias = add.input(1 - side);
    if (product != nullptr && rank_of(product->input(0)) == 2 && rank_of(product->input(1)) == 2 &&
        keeps_shape(product->output(), bias) && adds_in_any_order(graph, add, bias)) {
      graph.absorb(add, *product);
      add.op_type = "Gemm";
      graph.set_input(add, 2, bias);
      return true;
    }
  }
  return false;
}

// Before: Gemm(Transpose(a), b, transA=0), and likewise for b    After: Gemm(a, b, transA=1)
bool fuse_transpose_into_gemm(Rewriter& graph, Node& gemm) {
  for (const int side : {0, 1}) {
    const Node* transpose = Rewriter::producer(gemm.input(side), "Transpose");
    if (transpose == nullptr) continue;
    // From opset 29 on, the first operand may have any rank.
    const std::optional<int> rank = side == 0 && gemm.opset >= 29 ? rank_of(gemm.input(0)) : 2;
    if (permutation_of(*transpose, rank) != Integers{1, 0}) continue;
    const std::string_view flag = side == 0 ? "transA" : "transB";
    gemm.attributes.set({flag, gemm.attributes.get_bool(flag, false) ? 0 : 1});
    graph.set_input(gemm, side, transpose->input(0));
    return true;
  }
  return false;
}

// Before: Einsum(a, b, "bhij,bhjd->bhid")    After: MatMul(a, b)
// Before: Einsum(a, b, "bhid,bhjd->bhij")    After: MatMul(a, Transpose(b))
bool replace_einsum_with_matmul(Rewriter& graph, Node& einsum) {
  std::optional<Equation> equation = parse_equation(einsum.attributes.get_string("equation", ""));
  const bool has_matmul = (ir::kFloats | ir::DTypeSet{DType::Int32, DType::Int64}).contains(dtype_of(einsum.input(0)));
  if (!equation || einsum.inputs().size() != 2 || !has_matmul) return false;
  std::string& left = equation->left;
  std::string& right = equation->right;
  const std::string& result = equation->result;
  const std::string batch = result.substr(0, result.size() - 2);
  const char row = result[batch.size()];
  const char column = result.back();
  Value* a = einsum.input(0);
  Value* b = einsum.input(1);
  if (!has(left, row)) {
    std::swap(left, right);
    std::swap(a, b);
  }
  const std::size_t summed = left.find_first_not_of(result);
  if (summed == std::string::npos || std::max(left.size(), right.size()) != result.size()) return false;
  const char inner = left[summed];
  const std::optional<Integers> order_a = order_for_matmul(left, batch, row, inner);
  const std::optional<Integers> order_b = order_for_matmul(right, batch, inner, column);
  if (!order_a || !order_b) return false;
  // NumPy's einsum broadcasts the summed axis, which MatMul does not. Open lengths are taken to match, as ONNX has it.
  const std::int64_t depth_a = length_of(a, left, inner);
  const std::int64_t depth_b = length_of(b, right, inner);
  if (depth_a == 0 || depth_b == 0 || (depth_a == 1) != (depth_b == 1)) return false;
  graph.replace(einsum, "MatMul", {transposed(graph, a, *order_a), transposed(graph, b, *order_b)});
  return true;
}

}  // namespace minirt::passes

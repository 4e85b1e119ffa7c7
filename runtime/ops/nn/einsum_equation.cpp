// Parses Einsum equations, and matches them with shapes.
#include "ops/nn/einsum_equation.h"

#include <algorithm>
#include <array>

namespace minirt::runtime {
namespace {

constexpr char kEllipsis = '.';

bool is_letter(char symbol) { return (symbol >= 'a' && symbol <= 'z') || (symbol >= 'A' && symbol <= 'Z'); }

int64_t occurrences(const std::string& symbols, char symbol) {
  return std::count(symbols.begin(), symbols.end(), symbol);
}

std::string parse_term(std::string term, std::string_view equation) {
  const std::size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 2);
  for (std::size_t i = 0; i < term.size(); ++i) {
    require(is_letter(term[i]) || i == dots, "the equation '", equation, "' has a stray '", term.substr(i, 1), "'");
  }
  return term;
}

/// The ellipsis, and then the letters that occur once, in the order of their codes.
std::string implicit_output(const std::string& symbols) {
  std::string output(1, kEllipsis);
  for (char symbol = 'A'; symbol <= 'z'; ++symbol) {
    if (occurrences(symbols, symbol) == 1) output += symbol;
  }
  return output;
}

Labels to_labels(const std::string& term, int64_t ellipsis_rank) {
  Labels labels;
  for (const char symbol : term) {
    if (symbol != kEllipsis) labels.push_back(symbol);
    for (int64_t axis = -ellipsis_rank; symbol == kEllipsis && axis < 0; ++axis) labels.push_back(axis);
  }
  return labels;
}

}  // namespace

EinsumEquation::EinsumEquation(std::string_view equation, std::size_t operands) {
  if (operands > kMostEinsumOperands) {
    fail(ErrorCode::Unsupported, "it has ", operands, " operands, and the limit is ", kMostEinsumOperands);
  }
  std::string compact(equation);
  std::erase(compact, ' ');
  const std::size_t arrow = compact.find("->");
  const std::string left = compact.substr(0, arrow) + ',';
  std::string symbols;
  for (std::size_t begin = 0, end = 0; begin < left.size(); begin = end + 1) {
    end = left.find(',', begin);
    inputs_.push_back(parse_term(left.substr(begin, end - begin), equation));
    symbols += inputs_.back();
  }
  require(inputs_.size() == operands, "the equation '", equation, "' has ", inputs_.size(),
          " operands, but the node has ", operands);

  output_ = arrow == std::string::npos ? implicit_output(symbols) : parse_term(compact.substr(arrow + 2), equation);
  for (const char symbol : output_) {
    require(symbol == kEllipsis || (occurrences(symbols, symbol) > 0 && occurrences(output_, symbol) == 1),
            "in the equation '", equation, "', '", std::string(1, symbol),
            "' must occur in an operand, and only once in the result");
  }
}

Contraction EinsumEquation::bind(FunctionRef<const Shape&(int operand)> shape_of) const {
  Contraction contraction;
  std::array<int64_t, ir::kMaxRank + 'z' + 1> lengths;
  lengths.fill(1);
  const auto length_of = [&](int64_t label) -> int64_t& { return lengths.at(label + ir::kMaxRank); };
  int64_t widest_ellipsis = 0;
  for (std::size_t operand = 0; operand < inputs_.size(); ++operand) {
    const Shape& shape = shape_of(static_cast<int>(operand));
    const int64_t ellipses = occurrences(inputs_[operand], kEllipsis);
    const int64_t letters = std::ssize(inputs_[operand]) - ellipses;
    require(ellipses > 0 ? shape.rank() >= letters : shape.rank() == letters, "operand ", operand, " is ", shape,
            ", but the equation gives it ", letters, " axes");
    widest_ellipsis = std::max(widest_ellipsis, shape.rank() - letters);

    const Labels labels = to_labels(inputs_[operand], shape.rank() - letters);
    contraction.inputs.push_back(labels);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t first = std::find(labels.begin(), labels.end(), labels[axis]) - labels.begin();
      require(ir::may_equal(shape[first], shape[axis]), "operand ", operand, " is ", shape, ", so axes ", first,
              " and ", axis, " have no diagonal");
      int64_t& length = length_of(labels[axis]);
      require(length == 1 || shape[axis] == 1 || ir::may_equal(length, shape[axis]), "axis ", axis, " of operand ",
              operand, " ", shape, " must have length ", length, ", as in an earlier operand");
      length = ir::broadcast({length}, {shape[axis]})[0];
    }
  }
  contraction.output = to_labels(output_, widest_ellipsis);
  for (const int64_t label : contraction.output) contraction.output_shape.push_back(length_of(label));
  return contraction;
}

}  // namespace minirt::runtime

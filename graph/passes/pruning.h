// Lets the linker drop the rules that cannot fire in a reduced build, since it refuses every model that they are for.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "passes/driver.h"

namespace minirt::passes {

/// The op_types that a graph can hold, between spaces. Empty in a full build.
inline constexpr std::string_view kGraphOperators =
#include "graph_operators.inc"
    ;

/// Removes the first word from a list, and returns it.
constexpr std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

/// Whether a graph of `operators` can hold one of `op_types`. An empty list stands for every operator, and those
/// outside the standard domain are not tracked.
constexpr bool can_meet(std::string_view op_types, std::string_view operators = kGraphOperators) {
  if (op_types.empty() || operators.empty() || op_types.find('.') != std::string_view::npos) return true;
  while (!op_types.empty()) {
    const std::string_view wanted = take_word(op_types);
    for (std::string_view rest = operators; !rest.empty();) {
      if (take_word(rest) == wanted) return true;
    }
  }
  return false;
}

/// The same rules, of which those that cannot fire keep just their names.
template <std::size_t kCount>
consteval std::array<Rule, kCount> pruned(const Rule (&rules)[kCount], std::string_view operators = kGraphOperators) {
  std::array<Rule, kCount> kept = std::to_array(rules);
  for (Rule& rule : kept) {
    if (!can_meet(rule.op_types, operators) || !can_meet(rule.needs, operators)) rule = {rule.name};
  }
  return kept;
}

}  // namespace minirt::passes

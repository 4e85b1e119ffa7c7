// Tells what the lists of integers that exporters compute from shapes are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "passes/rewriter.h"

namespace minirt::passes {

/// An element of a short list of integers: a number, dimension `axis` of `source`, or neither.
struct Element {
  std::optional<std::int64_t> number;
  const Value* source = nullptr;
  std::int64_t axis = 0;
};

using Elements = std::vector<Element>;

/// Nothing if `value` is not a list of integers of known, short length.
std::optional<Elements> trace_elements(const Value* value);

}  // namespace minirt::passes

// Seeded random graphs, made of the operators that the passes rewrite and of their near misses.
#pragma once

#include <cstdint>
#include <string>

namespace minirt::test {

/// A valid graph as text. Its intermediates are shared and exposed at random, and some dimensions are open.
std::string random_graph(std::uint64_t seed);

}  // namespace minirt::test

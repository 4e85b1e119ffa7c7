// How the structs of the C++ API grow without breaking programs that are already built.
#pragma once

#include <array>
#include <cstdint>

namespace minirt {

/// Ends a struct that may gain members. A later release takes their place from here, with zero as their default, so
/// that the struct keeps its size. Leave it alone, and set a struct's members by name, not by position. A struct
/// without it never changes.
struct Reserved {
  std::array<std::uint64_t, 8> room{};
};

}  // namespace minirt

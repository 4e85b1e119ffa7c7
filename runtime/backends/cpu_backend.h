// The back ends that run on the host.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "minirt/model.hpp"

namespace minirt::runtime {

/// Those of "avx512", "avx2", "sse2" and "neon" that this build has and this CPU runs, fastest first, and then
/// "reference".
std::vector<std::string> available_instruction_sets();

/// An empty `isa` picks the fastest. One that is not available fails, listing those that are.
std::unique_ptr<Backend> make_cpu_backend(std::string_view isa, Provider provider = Provider::Builtin);

}  // namespace minirt::runtime

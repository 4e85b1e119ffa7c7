// How much memory this process can have.
#pragma once

#include <cstddef>
#include <string_view>

namespace minirt::platform {

/// The machine's RAM, or less where a control group limits the process, as containers and services do: the kernel
/// would end it beyond that. `root` goes ahead of the paths in /proc and /sys.
std::size_t machine_memory(std::string_view root = {});

}  // namespace minirt::platform

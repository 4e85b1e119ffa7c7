// The limits that control groups of either version set for this process, as containers and services do. Each is the
// least of its own group's and those above it, or UINT64_MAX. `root` goes ahead of the paths in /proc and /sys.
#pragma once

#include <cstdint>
#include <string_view>

namespace minirt::platform {

/// In bytes. The kernel ends a process that takes more.
std::uint64_t cgroup_memory_limit(std::string_view root);

/// How many threads can be busy all the time without the kernel pausing the process; at least 1.
std::uint64_t cgroup_thread_limit(std::string_view root);

}  // namespace minirt::platform

// How much of the machine this process can have. `root` goes ahead of the paths in /proc and /sys.
#pragma once

#include <sched.h>

#include <cstddef>
#include <string_view>

namespace minirt::platform {

/// The machine's RAM, or less where a control group limits the process.
std::size_t machine_memory(std::string_view root = {});

/// The cores that the calling thread may run on.
cpu_set_t allowed_cores();

/// Those of `cores` that are about as fast as the fastest of them.
cpu_set_t fast_cores(const cpu_set_t& cores, std::string_view root = {});

/// One thread for each of `cores`, or fewer where a control group's CPU quota would not keep them running.
int useful_threads(const cpu_set_t& cores, std::string_view root = {});

/// Keeps the calling thread on those of `cores` that it may run on. Does nothing if those are all or none of its own.
void stay_on(const cpu_set_t& cores);

}  // namespace minirt::platform

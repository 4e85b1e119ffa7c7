#include "platform/machine.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "platform/cgroups.h"
#include "platform/kernel_files.h"
#include "platform/text.h"

namespace minirt::platform {
namespace {

/// Removes the cores whose number in `file` is below `percent` of the greatest. Says whether the numbers tell cores
/// apart: each core has one, and they differ.
bool drop_slow_cores(cpu_set_t& cores, std::string_view root, const char* file, std::uint64_t percent) {
  std::array<std::uint64_t, CPU_SETSIZE> speeds{};
  std::uint64_t least = UINT64_MAX;
  std::uint64_t greatest = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!CPU_ISSET(core, &cores)) continue;
    speeds[core] = read_kernel_number(text(root, "/sys/devices/system/cpu/cpu", core, "/", file));
    if (speeds[core] == 0) return false;
    least = std::min(least, speeds[core]);
    greatest = std::max(greatest, speeds[core]);
  }
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (speeds[core] * 100 < greatest * percent) CPU_CLR(core, &cores);
  }
  return least < greatest;
}

}  // namespace

std::size_t machine_memory(std::string_view root) {
  const auto installed = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(installed, cgroup_memory_limit(root));
}

cpu_set_t allowed_cores() {
  cpu_set_t cores{};
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) {  // The machine can have more cores than a set holds.
    const auto online = sysconf(_SC_NPROCESSORS_ONLN);
    for (int core = 0; core < online && core < CPU_SETSIZE; ++core) CPU_SET(core, &cores);
  }
  return cores;
}

cpu_set_t fast_cores(const cpu_set_t& cores, std::string_view root) {
  cpu_set_t fast = cores;
  // The scheduler rates Arm's little cores at up to 0.6 of the big ones, and the middle ones of three kinds mostly
  // above 0.7. Where it rates all alike, as on most x86 machines, the clock tells: efficiency cores reach up to 0.8 of
  // the others' top frequency, and cores of one kind differ by less.
  if (!drop_slow_cores(fast, root, "cpu_capacity", 65)) drop_slow_cores(fast, root, "cpufreq/cpuinfo_max_freq", 80);
  return fast;
}

int useful_threads(const cpu_set_t& cores, std::string_view root) {
  return static_cast<int>(std::clamp<std::uint64_t>(CPU_COUNT(&cores), 1, cgroup_thread_limit(root)));
}

void stay_on(const cpu_set_t& cores) {
  const cpu_set_t allowed = allowed_cores();
  cpu_set_t both;
  CPU_AND(&both, &allowed, &cores);
  if (CPU_COUNT(&both) > 0 && !CPU_EQUAL(&both, &allowed)) sched_setaffinity(0, sizeof both, &both);
}

}  // namespace minirt::platform

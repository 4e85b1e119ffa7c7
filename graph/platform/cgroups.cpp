#include "platform/cgroups.h"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "platform/kernel_files.h"
#include "platform/text.h"

namespace minirt::platform {
namespace {

constexpr std::uint64_t kNoLimit = UINT64_MAX;

/// The path in the line "ID:CONTROLLER,CONTROLLER:/PATH" that lists `controller`. That of version 2 is "0::/PATH".
std::string_view own_group(std::string_view lines, std::string_view controller) {
  while (!lines.empty()) {
    std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    if (controller.empty() && !line.starts_with("0:")) continue;
    line.remove_prefix(line.find(':') + 1);
    const std::size_t colon = line.find(':');
    if (text(",", line.substr(0, colon), ",").find(text(",", controller, ",")) != std::string::npos) {
      return line.substr(colon + 1);
    }
  }
  return "";
}

/// `limit_in` gives the limit that one group's folder sets, or 0. An empty `controller` selects version 2.
std::uint64_t least_limit(std::string_view root, std::string_view controller,
                          std::uint64_t (*limit_in)(const std::string& folder)) {
  const std::string top = text(root, "/sys/fs/cgroup/", controller);
  const std::string lines = read_kernel_file(text(root, "/proc/self/cgroup"));
  std::string_view group = own_group(lines, controller);
  // A container may be told the host's path, while its top folder is a group some way down that path.
  while (!group.empty() && access(text(top, group).c_str(), F_OK) != 0) {
    group.remove_prefix(std::min(group.find('/', 1), group.size()));
  }
  for (std::uint64_t least = kNoLimit;; group = group.substr(0, group.rfind('/'))) {
    if (const std::uint64_t limit = limit_in(text(top, group, "/"))) least = std::min(least, limit);
    if (!group.starts_with('/')) return least;
  }
}

/// A group may run for `quota` microseconds in each `period`.
std::uint64_t whole_cpus(std::uint64_t quota, std::uint64_t period) {
  return quota == 0 || period == 0 ? 0 : std::max<std::uint64_t>(quota / period, 1);
}

}  // namespace

std::uint64_t cgroup_memory_limit(std::string_view root) {
  const auto version_1 = [](const std::string& folder) { return read_kernel_number(folder + "memory.limit_in_bytes"); };
  const auto version_2 = [](const std::string& folder) { return read_kernel_number(folder + "memory.max"); };
  return std::min(least_limit(root, "memory", version_1), least_limit(root, "", version_2));
}

std::uint64_t cgroup_thread_limit(std::string_view root) {
  const auto version_1 = [](const std::string& folder) {
    return whole_cpus(read_kernel_number(folder + "cpu.cfs_quota_us"),
                      read_kernel_number(folder + "cpu.cfs_period_us"));
  };
  const auto version_2 = [](const std::string& folder) {
    return whole_cpus(read_kernel_number(folder + "cpu.max", 0), read_kernel_number(folder + "cpu.max", 1));
  };
  return std::min(least_limit(root, "cpu", version_1), least_limit(root, "", version_2));
}

}  // namespace minirt::platform

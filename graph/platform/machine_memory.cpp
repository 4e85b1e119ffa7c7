#include "platform/machine_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>

#include "platform/text.h"

namespace minirt::platform {
namespace {

/// Empty if it cannot be read. The kernel's files do not know their size, which InputFile relies on.
std::string read_kernel_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  std::array<char, 4096> bytes{};
  const ssize_t count = read(file, bytes.data(), bytes.size());
  close(file);
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

/// The least of the limits of this process's group and of those above it. `groups` has lines such as "0::/a/b", in
/// which `marker` precedes the path. A container may see its own group as the top one, so that is always read.
std::size_t group_limit(std::string_view groups, std::string_view marker, const std::string& folder, const char* file) {
  const std::size_t line = groups.find(marker);
  std::string_view group = line != std::string_view::npos ? groups.substr(line + marker.size()) : "";
  group = group.substr(0, group.find('\n'));
  for (std::size_t least = SIZE_MAX;;) {
    const std::string digits = read_kernel_file(text(folder, group, "/", file));
    std::size_t bytes = SIZE_MAX;  // "max" leaves it so.
    std::from_chars(digits.data(), digits.data() + digits.size(), bytes);
    least = std::min(least, bytes);
    const std::size_t slash = group.rfind('/');
    if (slash == std::string_view::npos) return least;
    group = group.substr(0, slash);
  }
}

}  // namespace

std::size_t machine_memory(std::string_view root) {
  const std::string groups = text("\n", read_kernel_file(text(root, "/proc/self/cgroup")));
  const std::size_t version_1 =
      group_limit(groups, ":memory:", text(root, "/sys/fs/cgroup/memory"), "memory.limit_in_bytes");
  const std::size_t version_2 = group_limit(groups, "\n0::", text(root, "/sys/fs/cgroup"), "memory.max");
  const auto installed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min({installed, version_1, version_2});
}

}  // namespace minirt::platform

// Reads what Linux tells through /proc and /sys. What is absent or unreadable sets no limit, so nothing here fails.
#pragma once

#include <cstdint>
#include <string>

namespace minirt::platform {

/// The file's first page, or "".
std::string read_kernel_file(const std::string& path);

/// The positive number that is word `index` of the file, or 0, as for "max" and "-1".
std::uint64_t read_kernel_number(const std::string& path, int index = 0);

}  // namespace minirt::platform

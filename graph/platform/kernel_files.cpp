#include "platform/kernel_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace minirt::platform {

// These files do not know their size, which InputFile relies on.
std::string read_kernel_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  std::array<char, 4096> bytes{};
  const ssize_t count = read(file, bytes.data(), bytes.size());
  close(file);
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

std::uint64_t read_kernel_number(const std::string& path, int index) {
  const std::string words = read_kernel_file(path);
  const char* end = words.data() + words.size();
  const char* word = words.data();
  for (; index > 0 && word != end; ++word) index -= static_cast<int>(*word == ' ');
  std::uint64_t number = 0;
  std::from_chars(word, end, number);
  return number;
}

}  // namespace minirt::platform

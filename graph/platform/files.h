// Reads and writes files. Failures are ErrorCode::Io; they give the cause, and callers add the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace minirt::platform {

class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// False for a pipe or a device, which has no size and supports only read_all().
  bool is_regular() const { return is_regular_; }
  std::uint64_t size() const { return size_; }
  int descriptor() const { return descriptor_; }

  /// Fills `target` from `offset` on, or fails.
  void read(std::uint64_t offset, std::span<std::byte> target) const;
  std::string read_all() const;

 private:
  int descriptor_;
  bool is_regular_ = false;
  std::uint64_t size_ = 0;
};

/// Writes beside `path`, and takes its place only on commit(), so that a failure leaves the old file whole.
/// A symbolic link is followed; a pipe or a device is written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Whether that is what a file is called until its commit().
  static bool is_temporary_name(std::string_view name);

  bool is_regular() const { return !path_.empty(); }

  void write(std::string_view bytes) const;
  /// Waits for the disk, which is when some file systems first report that they are full. commit() does so too.
  void flush() const;
  void commit();

 private:
  /// Both are empty when writing directly.
  std::string path_;
  std::string temporary_path_;
  int descriptor_ = -1;
};

std::string read_file(const std::string& path);
void write_file_atomically(const std::string& path, std::string_view bytes);

/// The absolute path with every link resolved, or "" if there is no such file.
std::string resolve_path(const std::string& path);

}  // namespace minirt::platform

#include "platform/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <utility>

#include "platform/failure.h"

namespace minirt::platform {
namespace {

/// No model or tensor file that is read whole can be larger, so an endless device stops here.
constexpr std::size_t kLargestStream = std::size_t{2} << 30U;

[[noreturn]] void fail_to(const char* action, int error = errno) {
  fail(ErrorCode::Io, "cannot ", action, " the file: ", std::generic_category().message(error));
}

/// Repeats a read or a write that a signal has interrupted, and returns its count.
template <typename Call>
std::size_t transfer(const char* action, const Call& call) {
  for (;;) {
    const ssize_t count = call();
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) fail_to(action);
  }
}

constexpr std::string_view kTemporaryPrefix = ".minirt-";
constexpr std::string_view kTemporarySuffix = ".tmp";

std::string temporary_path_beside(const std::string& path) {
  static std::atomic<unsigned> count{0};
  return text(path.substr(0, path.rfind('/') + 1), kTemporaryPrefix, getpid(), "-", count++, kTemporarySuffix);
}

}  // namespace

InputFile::InputFile(const std::string& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_to("open");
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || S_ISDIR(status.st_mode)) {
    const int error = S_ISDIR(status.st_mode) ? EISDIR : errno;
    close(descriptor_);
    fail_to("read", error);
  }
  is_regular_ = S_ISREG(status.st_mode);
  size_ = is_regular_ ? static_cast<std::uint64_t>(status.st_size) : 0;
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(std::uint64_t offset, std::span<std::byte> target) const {
  while (!target.empty()) {
    const std::size_t count =
        transfer("read", [&] { return pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset)); });
    if (count == 0) fail(ErrorCode::Io, "cannot read the file: it ends early");
    offset += count;
    target = target.subspan(count);
  }
}

std::string InputFile::read_all() const {
  std::string contents(size_, '\0');
  read(0, std::as_writable_bytes(std::span(contents)));
  if (is_regular_) return contents;
  std::string chunk(std::size_t{64} << 10U, '\0');
  while (const std::size_t count = transfer("read", [&] { return ::read(descriptor_, chunk.data(), chunk.size()); })) {
    if (contents.size() + count > kLargestStream) fail_to("read", EFBIG);
    contents.append(chunk, 0, count);
  }
  return contents;
}

OutputFile::OutputFile(const std::string& path) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    path_ = exists ? resolve_path(path) : path;
    if (exists && access(path_.c_str(), W_OK) != 0) fail_to("write");
    // Processes in containers share their numbers, so another may have this name, or may have left it behind.
    do {
      temporary_path_ = temporary_path_beside(path_);
      descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor_ < 0 && errno == EEXIST);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, old.st_mode & 0777U);
  }
  if (descriptor_ < 0) fail_to("write");
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

bool OutputFile::is_temporary_name(std::string_view name) {
  return name.starts_with(kTemporaryPrefix) && name.ends_with(kTemporarySuffix);
}

void OutputFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(transfer("write", [&] { return ::write(descriptor_, bytes.data(), bytes.size()); }));
  }
}

void OutputFile::flush() const {
  if (is_regular() && fdatasync(descriptor_) != 0 && errno != EINVAL) fail_to("write");
}

void OutputFile::commit() {
  flush();
  if (close(std::exchange(descriptor_, -1)) != 0) fail_to("write");
  if (!temporary_path_.empty() && std::rename(temporary_path_.c_str(), path_.c_str()) != 0) fail_to("write");
  temporary_path_.clear();
}

std::string read_file(const std::string& path) { return InputFile(path).read_all(); }

void write_file_atomically(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

std::string resolve_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path.c_str(), nullptr), std::free);
  return resolved ? resolved.get() : "";
}

}  // namespace minirt::platform

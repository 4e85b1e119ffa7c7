// Temporary files, and the messages of failures.
#pragma once

#include <string>
#include <string_view>

#include "ir/function_ref.h"

namespace minirt::test {

/// A new folder, which goes with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const;

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;
  /// The names of its entries, sorted and between spaces.
  std::string listing() const;

 private:
  std::string path_;
};

/// Checks that `message` holds `words`.
void check_mentions(const std::string& message, std::string_view words);
/// Checks that `body` throws an ir::Failure whose message holds `words`.
void check_fails(ir::FunctionRef<void()> body, std::string_view words);

}  // namespace minirt::test

// ZIP archives, as far as .npz files need them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "ir/function_ref.h"

namespace minirt::runtime {

bool is_zip(std::string_view bytes);

/// Shows `visit` each member, stored or deflated, in the archive's order. A failure gains the member's name.
void read_zip(std::string_view bytes, ir::FunctionRef<void(std::string_view name, std::string_view contents)> visit);

/// Builds an archive of stored members. It fails beyond 4 GB or 65,534 members.
class ZipWriter {
 public:
  void add(std::string_view name, std::string_view contents);
  std::string finish() &&;

 private:
  std::string members_;
  std::string directory_;
  std::size_t count_ = 0;
};

}  // namespace minirt::runtime

// Text in aligned columns.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace minirt::cli {

class Table {
 public:
  /// One letter for each column: 'l' aligns it left, and 'r' right.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  /// The cells are made printable. Those that are left out at the end are empty.
  void add(std::vector<std::string> cells);

  /// Each line starts with `indent`.
  std::string text(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace minirt::cli

// Pads cells to the width of their column.
#include "terminal/table.h"

#include <algorithm>

#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// A longer cell pushes its own row aside instead of widening them all.
constexpr std::size_t kWidestColumn = 64;

std::size_t character_count(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  cells.resize(alignment_.size());
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::text(std::string_view indent) const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(character_count(row[i]), widths[i], kWidestColumn);
    }
  }
  std::string lines;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], character_count(row[i])), ' ');
      line.append(alignment_[i] == 'r' ? padding + row[i] : row[i] + padding).append("  ");
    }
    lines.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return lines;
}

}  // namespace minirt::cli

// Sorts the scores, and turns logits into probabilities.
#include "reports/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "files/paths.h"
#include "tensors/tensors.h"
#include "terminal/failure.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// The length of a row, or 0 if the tensor is not rows of scores.
std::size_t class_count(const Tensor& scores) {
  Shape shape = scores.shape();
  while (shape.size() > 2 && shape.back() == 1) shape.pop_back();
  if (shape.empty() || shape.back() < 2) return 0;
  const auto batch_axes = std::count_if(shape.begin(), shape.end() - 1, [](std::int64_t size) { return size > 1; });
  return batch_axes <= 1 ? shape.back() : 0;
}

/// Scores from 0 to 1 are taken to be probabilities already, and others to be logits.
std::vector<Number> probabilities(std::vector<Number> row) {
  if (std::ranges::all_of(row, [](Number score) { return score >= 0 && score <= 1; })) return row;
  const Number largest = std::ranges::max(row);
  Number sum = 0;
  for (Number& score : row) sum += score = std::exp(score - largest);
  for (Number& score : row) score /= sum;
  return row;
}

/// Ties go to the lower class, and NaN comes last.
std::vector<std::size_t> best_classes(const std::vector<Number>& row, std::size_t count) {
  std::vector<std::size_t> classes(row.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::sort(classes, std::ranges::less(),
                    [&](std::size_t i) { return std::tuple(std::isnan(row[i]), std::isnan(row[i]) ? 0 : -row[i], i); });
  classes.resize(std::min(count, classes.size()));
  return classes;
}

std::string row_text(const Tensor& scores, std::size_t first, std::size_t classes, std::size_t count,
                     const std::vector<std::string>& labels) {
  std::vector<Number> row(classes);
  for (std::size_t i = 0; i < classes; ++i) row[i] = element(scores, first + i);
  // Quantized scores have lost their scale.
  const std::vector<Number> shares = is_floating(scores.dtype()) ? probabilities(row) : std::vector<Number>();
  Table table("rrrl");
  table.add({"class", "score", shares.empty() ? "" : "probability", labels.empty() ? "" : "label"});
  for (const std::size_t i : best_classes(row, count)) {
    table.add({std::to_string(i), format_element(scores, first + i),
               shares.empty() ? "" : format("%.1Lf%%", 100 * shares[i]), i < labels.size() ? labels[i] : ""});
  }
  return table.text("  ");
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  std::vector<std::string> labels;
  for (const std::string& line : split(read_text_file(path), '\n')) labels.emplace_back(trimmed(line));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  if (labels.empty()) fail(path + ": it holds no labels; write one on each line");
  return labels;
}

std::optional<std::string> ranking_text(const NamedTensor& scores, std::size_t count,
                                        const std::vector<std::string>& labels) {
  const std::size_t classes = class_count(scores.tensor);
  if (classes == 0) return std::nullopt;
  if (!labels.empty() && labels.size() != classes) {
    report("warning", "output " + in_quotes(scores.name) + format(" has %zu classes, but the file has ", classes) +
                          counted(labels.size(), "label") + ", so they may be the wrong ones");
  }
  const std::size_t rows = scores.tensor.size() / classes;
  std::string text;
  for (std::size_t row = 0; row < rows; ++row) {
    if (rows > 1) text += format("  row %zu:\n", row);
    text += row_text(scores.tensor, row * classes, classes, count, labels);
  }
  return text;
}

}  // namespace minirt::cli

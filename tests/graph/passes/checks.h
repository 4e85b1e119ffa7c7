// Runs passes on graphs that are written as text, and compares the graphs before and after.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "passes/simplify.h"
#include "support/graph_text.h"

namespace minirt::test {

struct Simplified {
  ir::Model model;
  passes::Report report;

  std::string ops() const { return op_types(*model.graph); }
  const ir::Node& last_node() const { return model.graph->nodes().back(); }
};

const ir::Semantics& semantics();

Simplified simplified(std::string_view graph, const passes::Options& options = {});

/// Empty if `model`, after a trip through a file, has the inputs and outputs of `graph` and gives its results on
/// random inputs. Both run as written.
std::string behaviour_change(std::string_view graph, const ir::Model& model);

/// Tries one pass alone on graphs that start alike. A graph without an `output` statement has the output y.
/// Each check also demands that the default passes, for a file and for a run, keep the graph's behaviour.
class PassCheck {
 public:
  PassCheck(std::string pass, std::string start) : pass_(std::move(pass)), start_(std::move(start)) {}

  /// Checks that the pass leaves the operators `ops`, and keeps the behaviour.
  Simplified fires(const std::string& rest, const std::string& ops) const;
  /// Checks that it does nothing.
  void holds_back(const std::string& rest) const;

 private:
  std::string whole_graph(const std::string& rest) const;

  std::string pass_;
  std::string start_;
};

std::string repeated(std::string_view text, int count);

}  // namespace minirt::test

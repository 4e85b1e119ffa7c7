// A graph in the form that plans are made from: its operators created, its branches laid end to end.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "compile/precision/node_widths.h"
#include "core/constant.h"
#include "ops/registry.h"

namespace minirt::ir {
class Graph;
class Value;
}  // namespace minirt::ir

namespace minirt::runtime {

struct NodeLabel {
  std::string name;
  /// The operator, with what was fused into it.
  std::string operation;
  NodeWidths widths;
  /// Whether one of its results is an output of its graph.
  bool gives_output = false;

  /// "node 'stem/conv' (Conv+Relu)".
  std::string describe() const;
};

/// The attribute in which lowering notes the operation of a fused node.
inline constexpr std::string_view kOperationAttribute = "operation";

/// A value of the graph or of a branch. Lists of slots hold kNoSlot for an omitted one.
using SlotId = int;
inline constexpr SlotId kNoSlot = -1;

/// Smaller weights are not worth the trouble of freeing.
inline constexpr int64_t kLeastFreedElements = 4096;

struct Slot {
  std::string name;
  /// The node that computes it, which also answers for copying it out.
  NodeLabel origin;
  /// The position of the last instruction that reads it. Outputs are read one past the end.
  int last_use = -1;
  /// The program's outputs that it is.
  std::vector<std::size_t> outputs;
  /// For an initializer.
  std::shared_ptr<Constant> constant;
  Shape constant_shape;
  /// Whether this constant is read in one place only, so that the reader can say when it is no longer needed.
  bool sole_use = false;
  /// Whether all that follows from it is a condition or a size.
  bool only_steers = false;
};

struct Program;

/// An If never runs as a kernel. Selection follows its jumps, so that a plan holds the taken branch inline:
///   Branch (to else)  ...then...  Join (to end)  ...else...  Join (to end)
struct Instruction {
  enum class Kind : std::uint8_t {
    Apply,
    /// Goes to `target` if inputs[0] is false.
    Branch,
    /// Each output is the input of its position. Goes to `target`.
    Join,
  };

  Kind kind = Kind::Apply;
  NodeLabel label;
  CreatedOperator op;
  std::vector<SlotId> inputs;
  std::vector<SlotId> outputs;
  int target = 0;
  /// Of a Loop or its like. Its inputs are the subgraph's, followed by the captures, which also follow the node's own.
  std::shared_ptr<const Program> body;
};

/// Immutable, and independent of the graph that it was compiled from.
struct Program {
  std::vector<Slot> slots;
  std::vector<Instruction> code;
  std::vector<SlotId> inputs;
  std::vector<SlotId> outputs;
  /// For each input, whether it has the same shape in every run, and whether all have.
  std::vector<bool> has_fixed_shape;
  bool fixed_shapes = false;
};

class ProgramCompiler {
 public:
  explicit ProgramCompiler(const Registry& registry) : registry_(registry) {}

  /// The program's inputs are the graph's, followed by `captures`. Other outer values must be constants.
  Program compile(const ir::Graph& graph, const std::vector<ir::Value*>& captures = {});

 private:
  class Unit;

  const Registry& registry_;
  /// Shared with the bodies of loops, so that a captured weight is packed once.
  std::unordered_map<const ir::Value*, std::shared_ptr<Constant>> constants_;
};

}  // namespace minirt::runtime

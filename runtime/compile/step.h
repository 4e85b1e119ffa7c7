// A piece of work whose operands have been placed, and its kernels for the present shapes.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "compile/application.h"
#include "core/subroutine.h"

namespace minirt::runtime {

/// An operand of a step.
struct Port {
  ViewId view = kNoView;
  /// For a constant that is read only through pack(): the type that it is converted to on the way there.
  DType packed_as = DType::Undefined;
  /// What each bind must check that the view admits.
  bool has_demand = false;
  Layout demand;
};

struct EmittedKernel {
  KernelInfo info;
  Kernel kernel;
  /// Whether it does nothing but launch work on the device's stream.
  bool on_device = false;
};

struct Step {
  enum class Kind : std::uint8_t { Operator, Copy, Upload, Download };

  Kind kind = Kind::Operator;
  bool on_device = false;
  /// For a Copy whose source may turn out to lie where it is to go, which then has nothing to do.
  bool may_be_in_place = false;
  /// Null unless it is an Operator.
  Application* node = nullptr;
  const NodeLabel* label = nullptr;
  /// Stands in for the label's: "Copy".
  std::string_view operation;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  // The rest is filled in by preparation, and reused by the next.

  std::vector<EmittedKernel> kernels;
  std::vector<BufferId> temporaries;
  /// Its literals and packed weights.
  std::vector<BufferId> constants;
  KeptObjects kept;
  std::unique_ptr<Subroutine> body;
  /// Its place among the steps that run, or -1 for one that is computed earlier.
  int position = -1;
};

}  // namespace minirt::runtime

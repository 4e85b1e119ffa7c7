// Selects one stage of a program.
//
// A stage runs until the program needs something that only the run can tell: the shape of a NonZero's output, the
// condition of an If, a fed Reshape target. The next one takes that as a value to bind. Most models are one stage.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// A value between stages: an input of the program, or one that a stage hands on.
struct LiveValue {
  /// What is selected for. Values that agree in this, and in which of their sizes are 0 or 1, can share a selection.
  struct Outline {
    DType dtype = DType::Undefined;
    ValueKind kind = ValueKind::Tensor;
    DType stored = DType::Undefined;
    /// Constant, Known or Imported.
    Buffer::Kind memory = Buffer::Kind::Imported;
    bool on_device = false;
    /// If not, its geometry is selected for too.
    bool varies = false;
    /// Whether it has been written to every output that it is.
    bool is_delivered = false;
    /// Whether it lies on the host, and an earlier stage has left a copy on the device too.
    bool is_uploaded = false;
    Lineage lineage;
    std::shared_ptr<Constant> constant;

    bool operator==(const Outline&) const = default;
  };

  Outline outline;
  /// Only what is there before the run has an offset.
  Geometry geometry;
  /// What that offset counts from. A constant has none.
  std::byte* address = nullptr;
  /// Of known contents.
  std::uint64_t version = 0;
};

/// By slot, those that have entered or left a stage in this run. As many again follow, for their uploads.
using LiveValues = std::span<const LiveValue* const>;

/// Where the caller wants an output.
struct Destination {
  enum class Place : std::uint8_t { Host, Device, WhereItIs };

  Place place = Place::Host;
  /// The input that it is carried into, or -1.
  int carried_into = -1;

  bool operator==(const Destination&) const = default;
};

struct Import {
  SlotId slot = kNoSlot;
  Term term;
  ViewId view = kNoView;
  LiveValue::Outline outline;
};

struct Export {
  SlotId slot = kNoSlot;
  ViewId view = kNoView;
  /// Whether the next stage needs its contents, and so gets a copy that stays until they change.
  bool is_awaited = false;
  LiveValue value;
  ReusedBlock copy;
  std::size_t copied_bytes = 0;
};

/// An output that a stage writes, as an Argument.
struct Delivery {
  std::size_t output = 0;
  Destination destination;
  /// It follows each bind.
  const ValueType* type = nullptr;
  BufferId buffer = -1;
  bool on_device = false;
  int outermost = 0;
  /// Whether it starts with the elements of the input that it is carried into. If that lies the same way and has room,
  /// the output may be given its memory.
  bool extends_input = false;
  /// Whether it also adds to them.
  bool grows = false;
};

struct Selection {
  explicit Selection(Environment& environment) : flow(environment) {}

  Dataflow flow;
  std::vector<Import> imports;
  std::vector<Export> exports;
  std::vector<Delivery> deliveries;
  /// The instruction that the next stage starts at, unless this is the last.
  int resume_at = 0;
  bool is_last = false;
};

/// Fills `selection` with what can be done from the instruction at `position` on. Its steps are not prepared yet.
void select_stage(const Program& program, int position, LiveValues live, std::span<const Destination> destinations,
                  Selection& selection);

}  // namespace minirt::runtime

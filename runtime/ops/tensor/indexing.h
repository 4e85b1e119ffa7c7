// What gathers and scatters share: how indices name blocks of a dense tensor.
#pragma once

#include <span>

#include "ops/operator.h"
#include "reference/indexing.h"

namespace minirt::runtime {

/// Blocks of a dense tensor that are picked as the node runs.
struct Blocks {
  /// Dense int64: for each block the elements before it.
  Operand offsets;
  /// The elements in one.
  int64_t length = 1;
};

// These emit a kernel that checks dense int64 `indices` into a dense tensor of `shape`, and finds their blocks.

/// As Gather does in a tensor whose axes before `axis` are 1.
Blocks locate_slices(PrepareContext& node, const Shape& shape, const Operand& indices, int axis);
/// As GatherElements and ScatterElements do.
Blocks locate_elements(PrepareContext& node, const Shape& shape, const Operand& indices, int axis);
/// As GatherND and ScatterND do.
Blocks locate_tuples(PrepareContext& node, const Shape& shape, const Operand& indices, int batch_axes);

/// Checks that `indices`, input 1, can pick single elements of input 0. Returns the axis, normalized.
int check_element_indices(const TypeContext& node, int64_t axis);

/// Checks that `indices`, input 1, holds tuples that index input 0. Returns the shape of all that they pick, unless
/// the tuples' length is unknown.
std::optional<Shape> check_tuple_indices(const TypeContext& node, int64_t batch_axes);

/// Fills `y` with the blocks at `offsets` in each of `repeats` equal parts of the dense `x`.
void gather(RunContext& run, const Operand& x, int64_t repeats, std::span<const int64_t> offsets, int64_t length,
            const Operand& y);

/// Emits a kernel that does so.
void emit_gather(PrepareContext& node, const Operand& x, int64_t repeats, const Blocks& blocks, const Operand& y);

/// Gives `y` its shape, and fills it with the slices of the dense `x` at `positions` along `axis`.
/// The positions are overwritten.
void allocate_and_gather(RunContext& run, const Operand& x, int axis, std::span<int64_t> positions, const Operand& y);

/// All elements of a dense operand.
template <typename T>
std::span<T> elements(const RunContext& run, const Operand& operand) {
  return {run.data<T>(operand), static_cast<std::size_t>(operand.size())};
}

}  // namespace minirt::runtime

#include "ops/tensor/indexing.h"

#include <algorithm>
#include <vector>

#include "ops/tensor/common.h"

namespace minirt::runtime {
namespace {

using kernels::reference::IndexedAxis;

/// `tuples` has the first index of each tuple, and `base` the strides of the offset that it starts from. The tuples
/// index the axes [first, last) of `shape`.
Operand emit_offsets(PrepareContext& node, const Shape& shape, int first, int last, const Operand& tuples,
                     const Strides& base) {
  const Strides strides = packed_strides(shape);
  InlineVector<IndexedAxis> axes;
  for (int axis = first; axis < last; ++axis) axes.push_back({shape[axis], strides[axis]});
  Operand offsets = node.temporary(DType::Int64, tuples.shape);
  if (offsets.size() == 0) return offsets;
  Operand bases = offsets;
  bases.strides = base;
  const kernels::LoopNest loops = loops_over({offsets, tuples, bases});
  node.emit({"resolve_indices"}, [=](RunContext& run) {
    const auto bad =
        kernels::reference::resolve_indices(loops, axes, run.data<const int64_t>(tuples), run.data<int64_t>(offsets));
    if (bad) fail(ErrorCode::InvalidModel, "index ", bad->index, " is outside an axis of length ", bad->length);
  });
  return offsets;
}

}  // namespace

Blocks locate_slices(PrepareContext& node, const Shape& shape, const Operand& indices, int axis) {
  return {emit_offsets(node, shape, axis, axis + 1, indices, Strides::filled(indices.rank(), 0)),
          ir::element_count(shape.slice(axis + 1))};
}

Blocks locate_elements(PrepareContext& node, const Shape& shape, const Operand& indices, int axis) {
  Strides base = packed_strides(shape);
  base[axis] = 0;
  return {emit_offsets(node, shape, axis, axis + 1, indices, base), 1};
}

Blocks locate_tuples(PrepareContext& node, const Shape& shape, const Operand& indices, int batch_axes) {
  const int last = batch_axes + static_cast<int>(indices.shape.back());
  Operand tuples = indices;
  tuples.shape.erase(indices.rank() - 1);
  tuples.strides.erase(indices.rank() - 1);
  Strides base = packed_strides(shape).slice(0, batch_axes);
  base.append(Strides::filled(tuples.rank() - batch_axes, 0));
  return {emit_offsets(node, shape, batch_axes, last, tuples, base), ir::element_count(shape.slice(last))};
}

int check_element_indices(const TypeContext& node, int64_t axis) {
  const Shape& data = node.shape(0);
  const Shape& indices = node.shape(1);
  const int indexed = ir::normalize_axis(axis, data.rank());
  node.require_dtype(1, kIndexTypes);
  node.require_rank(1, data.rank());
  for (int other = 0; other < data.rank(); ++other) {
    require(other == indexed || data[other] == kUnknown || indices[other] <= data[other], "indices ",
            node.input_name(1), " ", indices, " reach beyond the data's ", data, " along axis ", other);
  }
  return indexed;
}

std::optional<Shape> check_tuple_indices(const TypeContext& node, int64_t batch_axes) {
  const Shape& data = node.shape(0);
  const Shape& indices = node.shape(1);
  node.require_dtype(1, kIndexTypes);
  node.require_rank_at_least(1, 1);
  const auto check = [&](bool condition) {
    require(condition, "indices ", node.input_name(1), " ", indices, " do not fit the data's ", data, " with ",
            batch_axes, " batch axes");
  };
  check(batch_axes >= 0 && batch_axes < indices.rank() && batch_axes <= data.rank());
  check(ir::may_equal(indices.slice(0, batch_axes), data.slice(0, batch_axes)));
  if (indices.back() == kUnknown) return std::nullopt;
  check(indices.back() <= data.rank() - batch_axes);
  Shape picked = indices.slice(0, indices.rank() - 1);
  picked.append(data.slice(batch_axes + indices.back()));
  return picked;
}

void gather(RunContext& run, const Operand& x, int64_t repeats, std::span<const int64_t> offsets, int64_t length,
            const Operand& y) {
  const kernels::reference::BlockSize block{length, static_cast<int64_t>(dtype_size(x.dtype))};
  const int64_t count = std::ssize(offsets);
  if (repeats * count * length == 0) return;
  const int64_t part_bytes = x.size() / repeats * block.element_bytes;
  const double cycles = 3 + (static_cast<double>(block.bytes()) / 8);
  run.threads().parallel_for(repeats * count, cycles, [&](int64_t begin, int64_t end, int /*thread*/) {
    while (begin < end) {
      const auto some = offsets.subspan(begin % count, std::min(count - (begin % count), end - begin));
      kernels::reference::gather_blocks(run.bytes(x) + (begin / count * part_bytes), some, block,
                                        run.bytes(y) + (begin * block.bytes()));
      begin += std::ssize(some);
    }
  });
}

void emit_gather(PrepareContext& node, const Operand& x, int64_t repeats, const Blocks& blocks, const Operand& y) {
  node.emit({"gather"}, [=](RunContext& run) {
    gather(run, x, repeats, elements<const int64_t>(run, blocks.offsets), blocks.length, y);
  });
}

void allocate_and_gather(RunContext& run, const Operand& x, int axis, std::span<int64_t> positions, const Operand& y) {
  Shape shape = x.shape;
  shape[axis] = std::ssize(positions);
  run.allocate(y, shape);
  const int64_t length = ir::element_count(shape.slice(axis + 1));
  for (int64_t& position : positions) position *= length;
  gather(run, x, ir::element_count(shape.slice(0, axis)), positions, length, y);
}

}  // namespace minirt::runtime

// Chooses kernels for copies and elementwise functions.
#include <algorithm>
#include <optional>
#include <utility>

#include "backends/blocks.h"
#include "backends/simd/conversion.h"
#include "backends/simd/simd_backend.h"
#include "simd/vector_kernels.h"

namespace minirt::runtime {
namespace {

using kernels::Block;
using kernels::LoopNest;

/// The stride of `operand` in the innermost loop.
int64_t step(const LoopNest& loops, int operand) { return loops.stride[operand][loops.depth - 1]; }

/// Removes a loop, and returns it as a nest of its own.
LoopNest take_loop(LoopNest& loops, int loop) {
  const LoopNest taken{.extent = {loops.extent[loop]}, .stride = {{loops.stride[0][loop]}, {loops.stride[1][loop]}}};
  for (int64_t* values : {loops.extent, loops.stride[0], loops.stride[1]}) {
    std::copy(values + loop + 1, values + loops.depth, values + loop);
  }
  --loops.depth;
  return taken;
}

void append_loop(LoopNest& loops, const LoopNest& inner) {
  loops.extent[loops.depth] = inner.extent[0];
  for (int operand = 0; operand < 3; ++operand) loops.stride[operand][loops.depth] = inner.stride[operand][0];
  ++loops.depth;
}

/// Rows of one element suit the kernels whatever the strides are. False if there is no room for another loop.
bool split_into_single_elements(LoopNest& loops) {
  if (loops.depth == kernels::kMaxLoops) return false;
  append_loop(loops, {.extent = {1}, .stride = {{1}, {1}, {1}}});
  return true;
}

/// A copy whose operands are contiguous along different loops.
struct TransposingCopy {
  kernels::Transposition plane;
  /// Threads share the planes, and the longer side of each, which is the innermost of these loops.
  LoopNest loops;
  bool splits_rows;
};

std::optional<TransposingCopy> as_transposition(LoopNest loops) {
  const int64_t* x_strides = loops.stride[1];
  const auto along_x = static_cast<int>(std::find(x_strides, x_strides + loops.depth, 1) - x_strides);
  if (step(loops, 0) != 1 || along_x >= loops.depth - 1) return std::nullopt;
  const LoopNest rows = take_loop(loops, loops.depth - 1);
  const LoopNest columns = take_loop(loops, along_x);
  const bool splits_rows = rows.extent[0] > columns.extent[0];
  append_loop(loops, splits_rows ? rows : columns);
  return TransposingCopy{
      {.rows = rows.extent[0], .columns = columns.extent[0], .x_stride = step(rows, 1), .y_stride = step(columns, 0)},
      loops,
      splits_rows};
}

/// Calls `transpose(part, x, y)` on parts that cover the copy.
template <typename Transpose>
auto transposing_kernel(const TransposingCopy& copy, const Address& x, const Address& y, const Transpose& transpose) {
  return [=](RunContext& run) {
    const auto take_part = [&](const Offsets& at, const Block& block) {
      kernels::Transposition part = copy.plane;
      (copy.splits_rows ? part.rows : part.columns) = block.columns;
      part.planes = block.rows;
      part.x_plane_stride = block.row_stride[1];
      part.y_plane_stride = block.row_stride[0];
      transpose(part, run.bytes(x) + (at[1] * ir::element_size(x.dtype)),
                run.bytes(y) + (at[0] * ir::element_size(y.dtype)));
    };
    constexpr int64_t kGrain = 64;
    for_each_block(run.threads(), copy.loops, 0.5 * std::min(copy.plane.rows, copy.plane.columns), take_part, kGrain);
  };
}

/// Converting is quick only along rows, and transposing only in lanes of 32 bits. So tiles of other types take that
/// width in the first-level cache.
struct TransposerOfTiles {
  const kernels::VectorKernels& vector;
  /// Null on a side that is float32.
  const kernels::LaneKernel* into_lanes;
  const kernels::LaneKernel* out_of_lanes;

  void operator()(const kernels::Transposition& part, const std::byte* x, std::byte* y) const {
    constexpr int64_t kTile = 2048;
    constexpr int64_t kLeastWidth = 64;
    alignas(64) float tiles[2][kTile];
    const int64_t x_size = into_lanes != nullptr ? ir::element_size(into_lanes->from) : 4;
    const int64_t y_size = out_of_lanes != nullptr ? ir::element_size(out_of_lanes->to) : 4;
    const int64_t width = std::min(part.columns, std::max(kTile / part.rows / kLeastWidth, int64_t{1}) * kLeastWidth);
    const int64_t height = part.rows * width <= kTile ? part.rows : kTile / width / 16 * 16;
    for (int64_t plane = 0; plane < part.planes; ++plane) {
      for (int64_t row = 0; row < part.rows; row += height) {
        for (int64_t column = 0; column < part.columns; column += width) {
          kernels::Transposition tile{1, std::min(height, part.rows - row), std::min(width, part.columns - column),
                                      part.x_stride, part.y_stride};
          const std::byte* source = x + (((plane * part.x_plane_stride) + (row * part.x_stride) + column) * x_size);
          std::byte* target = y + (((plane * part.y_plane_stride) + (column * part.y_stride) + row) * y_size);
          if (into_lanes != nullptr) {
            auto* floats = reinterpret_cast<std::byte*>(tiles[0]);
            tile.x_stride = tile.columns;
            convert_in_lanes(*into_lanes, {tile.rows, tile.columns, {tile.columns, part.x_stride}, {1, 1}}, source,
                             floats);
            source = floats;
          }
          if (out_of_lanes != nullptr) tile.y_stride = tile.rows;
          vector.transpose(tile, reinterpret_cast<const float*>(source),
                           out_of_lanes != nullptr ? tiles[1] : reinterpret_cast<float*>(target));
          if (out_of_lanes == nullptr) continue;
          convert_in_lanes(*out_of_lanes, {tile.columns, tile.rows, {part.y_stride, tile.rows}, {1, 1}},
                           reinterpret_cast<const std::byte*>(tiles[1]), target);
        }
      }
    }
  }
};

/// Rough cycles for each element.
constexpr double kStreamingCost = 0.3;

template <typename Element>
auto widening_kernel(const kernels::VectorKernelsOf<Element>& vector, const LoopNest& loops, const Operand& x,
                     const Operand& y) {
  return [&vector, loops, x = Address(x), y = Address(y)](RunContext& run) {
    const auto* source = reinterpret_cast<const std::uint8_t*>(run.bytes(x));
    auto* target = run.data<Element>(y);
    for_each_block(run.threads(), loops, kStreamingCost, [&](const Offsets& at, const Block& block) {
      for (int64_t row = 0; row < block.rows; ++row) {
        vector.widen_bytes(source + at[1] + (row * block.row_stride[1]), x.dtype == DType::Bool ? 1 : UINT8_MAX,
                           target + at[0] + (row * block.row_stride[0]), block.columns);
      }
    });
  };
}

/// False where there is no LaneKernel for the types, or the strides do not suit it.
bool emit_copy_in_lanes(PrepareContext& plan, const kernels::InstructionSet& isa, const LoopNest& loops,
                        const Address& x, const Address& y) {
  const auto cast = [&](DType from, DType to) { return find_lane_kernel(&isa, kernels::ElementOp::Cast, from, to); };
  const kernels::LaneKernel* direct = cast(x.dtype, y.dtype);
  if (step(loops, 0) == 1 && step(loops, 1) == 1) {
    if (direct == nullptr) return false;
    plan.emit({kernel_name(isa, "convert")}, [=](RunContext& run) {
      for_each_block(run.threads(), loops, kStreamingCost, [&](const Offsets& at, const Block& block) {
        convert_in_lanes(*direct, block, run.bytes(x) + (at[1] * ir::element_size(x.dtype)),
                         run.bytes(y) + (at[0] * ir::element_size(y.dtype)));
      });
    });
    return true;
  }
  TransposerOfTiles transposer{isa.vector, y.dtype == DType::Float32 ? direct : nullptr,
                               x.dtype == DType::Float32 ? direct : nullptr};
  if (x.dtype == y.dtype && dtype_size(x.dtype) == 1) {
    transposer.into_lanes = cast(DType::UInt8, DType::Int32);
    transposer.out_of_lanes = cast(DType::Int32, DType::UInt8);
  }
  if (transposer.into_lanes == nullptr && transposer.out_of_lanes == nullptr) return false;
  constexpr int64_t kLeastPlane = 64;
  const std::optional<TransposingCopy> copy = as_transposition(loops);
  if (!copy || copy->plane.rows * copy->plane.columns < kLeastPlane) return false;
  plan.emit({kernel_name(isa, "transpose")}, transposing_kernel(*copy, x, y, transposer));
  return true;
}

double cost_of(const kernels::Unary& function) {
  return function.op <= kernels::UnaryOp::HardSwish ? kStreamingCost : 1.2;
}

}  // namespace

void SimdBackend::copy(PrepareContext& plan, const Operand& x, const Operand& y) const {
  const LoopNest loops = loops_over({y, x});
  if (emit_copy_in_lanes(plan, isa_, loops, x, y)) return;
  with_kernels_for(y, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    const bool widens = y.dtype == kDTypeOf<Element> && (x.dtype == DType::UInt8 || x.dtype == DType::Bool);
    if (widens && step(loops, 0) == 1 && step(loops, 1) == 1) {
      return plan.emit({kernel_name(isa, "widen")}, widening_kernel(isa.vector, loops, x, y));
    }
    if (x.dtype != y.dtype && y.dtype == kDTypeOf<Element> && as_transposition(loops)) {
      // Converting is quick only along rows, and transposing only within one type.
      const Operand floats = plan.temporary_in_order(kDTypeOf<Element>, x.shape, memory_order(x.shape, x.strides));
      if (!as_transposition(loops_over({floats, x}))) {
        copy(plan, x, floats);
        return copy(plan, floats, y);
      }
    }
    if (x.dtype != y.dtype || dtype_size(y.dtype) != sizeof(Element)) return ReferenceBackend::copy(plan, x, y);
    const std::optional<TransposingCopy> transposition = as_transposition(loops);
    if (step(loops, 0) == 1 && step(loops, 1) >= 0 && step(loops, 1) <= (transposition ? 1 : 2)) {
      return plan.emit(
          {kernel_name(isa, "copy")}, [=, x = Address(x), y = Address(y), kernel = isa.vector.copy](RunContext& run) {
            const auto* source = reinterpret_cast<const Element*>(run.bytes(x));
            auto* target = reinterpret_cast<Element*>(run.bytes(y));
            for_each_block(run.threads(), loops, kStreamingCost, [&](const Offsets& at, const Block& block) {
              kernel(block, source + at[1], target + at[0]);
            });
          });
    }
    if (!transposition) return ReferenceBackend::copy(plan, x, y);
    const auto transpose = [kernel = isa.vector.transpose](const kernels::Transposition& part, const std::byte* source,
                                                           std::byte* target) {
      kernel(part, reinterpret_cast<const Element*>(source), reinterpret_cast<Element*>(target));
    };
    plan.emit({kernel_name(isa, "transpose")}, transposing_kernel(*transposition, x, y, transpose));
  });
}

void SimdBackend::interleave(PrepareContext& plan, const Operand& a, const Operand& b, const Operand& even) const {
  const LoopNest loops = loops_over({even, a, b});
  if (step(loops, 0) != 2 || step(loops, 1) != 1 || step(loops, 2) != 1) return Backend::interleave(plan, a, b, even);
  with_kernels_for(even, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    plan.emit({kernel_name(isa, "interleave")}, [=, kernel = isa.vector.interleave](RunContext& run) {
      const Element* first = run.data<Element>(a);
      const Element* second = run.data<Element>(b);
      auto* target = run.data<Element>(even);
      for_each_block(run.threads(), loops, 2 * kStreamingCost, [&](const Offsets& at, const Block& block) {
        kernel(block, first + at[1], second + at[2], target + at[0]);
      });
    });
  });
}

void SimdBackend::unary(PrepareContext& plan, const kernels::Unary& function, const Operand& x,
                        const Operand& y) const {
  LoopNest loops = loops_over({y, x});
  const bool has_rows = step(loops, 0) == 1 && step(loops, 1) == 1;
  if (!has_rows && !split_into_single_elements(loops)) return ReferenceBackend::unary(plan, function, x, y);
  with_kernels_for(y, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    plan.emit({kernel_name(isa, "unary")},
              [=, x = Address(x), y = Address(y), kernel = isa.vector.unary](RunContext& run) {
                const Element* source = run.data<Element>(x);
                auto* target = run.data<Element>(y);
                for_each_block(run.threads(), loops, cost_of(function), [&](const Offsets& at, const Block& block) {
                  kernel(function, source + at[1], block.row_stride[1], target + at[0], block.row_stride[0], block.rows,
                         block.columns);
                });
              });
  });
}

void SimdBackend::binary(PrepareContext& plan, kernels::BinaryOp op, const Operand& a, const Operand& b,
                         const Operand& y, const kernels::Unary& activation) const {
  LoopNest loops = loops_over({y, a, b});
  const bool has_rows = step(loops, 0) == 1 && std::max(step(loops, 1), step(loops, 2)) == 1 &&
                        std::min(step(loops, 1), step(loops, 2)) >= 0;
  if (!has_rows && !split_into_single_elements(loops)) return ReferenceBackend::binary(plan, op, a, b, y, activation);
  const double cost = cost_of(activation) + (op == kernels::BinaryOp::Pow ? 2 : 0.1);
  with_kernels_for(y, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    plan.emit({kernel_name(isa, "binary")},
              [=, a = Address(a), b = Address(b), y = Address(y), kernel = isa.vector.binary](RunContext& run) {
                const Element* left = run.data<Element>(a);
                const Element* right = run.data<Element>(b);
                auto* target = run.data<Element>(y);
                for_each_block(run.threads(), loops, cost, [&](const Offsets& at, const Block& block) {
                  kernel(op, activation, block, left + at[1], right + at[2], target + at[0]);
                });
              });
  });
}

}  // namespace minirt::runtime

// A run of elementwise steps in one pass: all of them on one tile, and then on the next.
#include <algorithm>
#include <optional>
#include <utility>

#include "backends/compound.h"
#include "backends/simd/simd_backend.h"
#include "simd/vector_kernels.h"

namespace minirt::runtime {
namespace {

/// A few of these fit the first-level cache.
constexpr int64_t kTileFloats = 1024;

/// The values as matrices of one shape, if there is one in which every row is contiguous or repeats one element.
std::optional<std::vector<Operand>> as_matrices(const std::vector<Operand>& values, int row_axes) {
  const Operand& y = values.front();
  const AxisOrder order = memory_order(y.shape, y.strides);
  const int64_t rows = ir::element_count(y.shape.permuted(order).slice(0, row_axes));
  const Shape shape{rows, y.size() / rows};
  std::vector<Operand> matrices = values;
  for (Operand& matrix : matrices) {
    if (!matrix) continue;
    matrix = matrix.permuted(order);
    const std::optional<Strides> strides = reshaped_strides(matrix.shape, matrix.strides, shape);
    if (!strides || (shape[1] > 1 && (*strides)[1] != 0 && (*strides)[1] != 1)) return std::nullopt;
    matrix.shape = shape;
    matrix.strides = {(*strides)[0], shape[1] > 1 ? (*strides)[1] : 1};
  }
  return matrices;
}

/// The kernels need an operand that moves along the row.
bool suits_kernels(const FormulaProblem& problem) {
  const auto moves = [&](int value) { return !problem.values[value] || problem.values[value].strides[1] == 1; };
  return std::ranges::all_of(problem.steps,
                             [&](const FormulaStep& step) { return moves(step.a) || (step.op && moves(step.b)); });
}

struct Tile {
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

/// An intermediate result lies at its offset in `scratch`.
void evaluate(const kernels::VectorKernels& vector, const FormulaProblem& problem, const RunContext& run,
              const Tile& tile, float* scratch) {
  for (const FormulaStep& step : problem.steps) {
    kernels::Block block{tile.rows, tile.columns};
    float* first[3];
    for (int operand = 0; const int index : {step.result, step.a, step.b}) {
      const Operand& value = problem.values[index];
      block.row_stride[operand] = value ? value.strides[0] : tile.columns;
      block.step[operand] = value ? value.strides[1] : 1;
      first[operand++] = value
                             ? run.data<float>(value) + (tile.row * value.strides[0]) + (tile.column * value.strides[1])
                             : scratch + value.offset;
    }
    if (step.op) {
      vector.binary(*step.op, step.function, block, first[1], first[2], first[0]);
    } else {
      vector.unary(step.function, first[1], block.row_stride[1], first[0], block.row_stride[0], block.rows,
                   block.columns);
    }
  }
}

}  // namespace

void SimdBackend::formula(PrepareContext& plan, const FormulaProblem& problem) const {
  std::optional<std::vector<Operand>> matrices;
  for (int row_axes = 0; !matrices && row_axes < problem.values.front().rank(); ++row_axes) {
    matrices = as_matrices(problem.values, row_axes);
  }
  FormulaProblem flat{matrices.value_or(std::vector<Operand>{}), problem.steps};
  if (!matrices || !suits_kernels(flat)) return Backend::formula(plan, problem);

  const int64_t rows = flat.values.front().shape[0];
  const int64_t columns = flat.values.front().shape[1];
  const int64_t tile_rows = std::max<int64_t>(kTileFloats / columns, 1);
  const int64_t across = (columns + kTileFloats - 1) / kTileFloats;
  const int64_t tiles = (rows + tile_rows - 1) / tile_rows * across;
  int64_t scratch_size = 0;
  for (Operand& value : flat.values) {
    if (!value) value.offset = std::exchange(scratch_size, scratch_size + std::min(rows * columns, kTileFloats));
  }
  const Operand scratch = plan.temporary(DType::Float32, {plan.thread_count(), scratch_size});
  plan.emit({kernel_name("formula")}, [=, &vector = isa_.vector](RunContext& run) {
    const double cycles = 0.3 * static_cast<double>(kTileFloats * std::ssize(flat.steps));
    run.threads().parallel_for(tiles, cycles, [&](int64_t first, int64_t last, int thread) {
      for (int64_t index = first; index < last; ++index) {
        const int64_t row = index / across * tile_rows;
        const int64_t column = index % across * kTileFloats;
        evaluate(vector, flat, run,
                 {row, column, std::min(tile_rows, rows - row), std::min(kTileFloats, columns - column)},
                 run.data<float>(scratch) + (thread * scratch_size));
      }
    });
  });
}

}  // namespace minirt::runtime

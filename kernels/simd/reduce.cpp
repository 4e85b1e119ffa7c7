// Reductions and softmax, along contiguous rows or down columns.
#include "simd/fold.h"
#include "simd/vector_functions.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

/// Combines `rows` rows into `y`, which holds the result for the rows before them unless these are the first.
template <typename Op>
MINIRT_INLINE void reduce_columns(int64_t rows, int64_t stride, int64_t columns, bool is_first, float divisor,
                                  const float* x, float* y) {
  const Op op;
  for_each_strip(columns, [&]<int kVectors>(int64_t first, auto count) {
    Vec results[kVectors];
    for (Vec& result : results) result = Vec(Op::kIdentity);
    for (int64_t row = 0; row < rows; ++row) {
      const float* source = x + (row * stride) + first;
      for (int v = 0; v < kVectors; ++v) results[v] = op(results[v], load(source + (v * kLanes), count));
    }
    for (int v = 0; v < kVectors; ++v) {
      float* target = y + first + (v * kLanes);
      store(target, (is_first ? results[v] : op(results[v], load(target, count))) / Vec(divisor), count);
    }
  });
}

template <typename Op>
[[gnu::noinline, gnu::flatten]] void reduce_with(const AxisSplit split, int64_t columns, float divisor, const float* x,
                                                 float* y) {
  // Going band by band reads memory nearly in order, and keeps rounding errors small.
  constexpr int64_t kBandRows = 128;
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const float* source = x + (outer * split.length * split.inner);
    if (split.inner == 1) {
      const Vec result = fold_row<Op>(split.length, [&](int64_t i, auto count) { return load(source + i, count); });
      y[outer] = first_lane(result) / divisor;
      continue;
    }
    for (int64_t row = 0; row < split.length; row += kBandRows) {
      const bool is_last = row + kBandRows >= split.length;
      reduce_columns<Op>(smaller(kBandRows, split.length - row), split.inner, columns, row == 0, is_last ? divisor : 1,
                         source + (row * split.inner), y + (outer * split.inner));
    }
  }
}

/// Quicker than Maximum. Softmax need not find NaN this way, since it reaches every output through the sum.
struct Largest {
  static constexpr float kIdentity = -kInfinity;
  MINIRT_INLINE Vec operator()(Vec a, Vec b) const { return at_least(a, b); }
};

/// `fold<Op>(read)` combines read(offset, count) over the whole line, and `for_each(body)` visits the same vectors.
template <typename Fold, typename ForEach>
MINIRT_INLINE void softmax_line(const Fold& fold, const ForEach& for_each, bool logarithm, const float* x, float* y) {
  const Vec largest = fold.template operator()<Largest>([&](int64_t i, auto count) { return load(x + i, count); });
  const Vec sum = fold.template operator()<Sum>([&](int64_t i, auto count) {
    const Vec power = bounded_exp(load(x + i, count) - largest);
    store(y + i, power, count);
    return power;
  });
  if (logarithm) {
    // The largest element's power is 1, in which the others' drown if they are small.
    const Vec others = fold.template operator()<Sum>(
        [&](int64_t i, auto count) { return select(load(x + i, count) < largest, load(y + i, count), Vec(0.0F)); });
    const Vec log_sum = select(sum < Vec(2.0F), bounded_log1p(others), log(sum));
    for_each([&](int64_t i, auto count) { store(y + i, (load(x + i, count) - largest) - log_sum, count); });
  } else {
    const Vec factor = Vec(1.0F) / sum;
    for_each([&](int64_t i, auto count) { store(y + i, load(y + i, count) * factor, count); });
  }
}

[[gnu::flatten]] void softmax_row(int64_t length, bool logarithm, const float* x, float* y) {
  softmax_line([&]<typename Op>(const auto& read) { return fold_row<Op>(length, read); },
               [&](const auto& body) { for_each_vector(length, body); }, logarithm, x, y);
}

/// Each lane is a line of its own.
[[gnu::flatten]] void softmax_columns(const AxisSplit split, int64_t columns, bool logarithm, const float* x,
                                      float* y) {
  for_each_vector(columns, [&](int64_t first, auto count) {
    const auto for_each = [&](const auto& body) {
      for (int64_t row = 0; row < split.length; ++row) body(row * split.inner, count);
    };
    const auto fold = [&]<typename Op>(const auto& read) {
      Vec result(Op::kIdentity);
      for_each([&](int64_t i, auto /*count*/) { result = Op{}(result, read(i, count)); });
      return result;
    };
    softmax_line(fold, for_each, logarithm, x + first, y + first);
  });
}

}  // namespace

void reduce(ReduceOp op, const AxisSplit& split, int64_t columns, float divisor, const float* x, float* y) {
  switch (op) {
    case ReduceOp::Sum:
    case ReduceOp::Mean:
      return reduce_with<Sum>(split, columns, divisor, x, y);
    case ReduceOp::Min:
      return reduce_with<Minimum>(split, columns, divisor, x, y);
    case ReduceOp::Max:
      return reduce_with<Maximum>(split, columns, divisor, x, y);
    case ReduceOp::Product:
      return reduce_with<Product>(split, columns, divisor, x, y);
  }
}

void softmax(const AxisSplit& split, int64_t columns, bool logarithm, const float* x, float* y) {
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const int64_t first = outer * split.length * split.inner;
    if (split.inner == 1) {
      softmax_row(split.length, logarithm, x + first, y + first);
    } else {
      softmax_columns(split, columns, logarithm, x + first, y + first);
    }
  }
}

}  // namespace minirt::kernels::MINIRT_ISA

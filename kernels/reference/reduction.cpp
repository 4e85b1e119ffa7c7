#include "reference/reduction.h"

#include <cmath>
#include <limits>

#include "reference/elementwise.h"

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double reduce_line(ReduceOp op, const float* x, int64_t length, int64_t stride) {
  const auto fold = [&](BinaryOp combine, double result) {
    for (int64_t i = 0; i < length; ++i) result = binary(combine, result, double{x[i * stride]});
    return result;
  };
  switch (op) {
    case ReduceOp::Mean:
      return fold(BinaryOp::Add, 0) / static_cast<double>(length);
    case ReduceOp::Min:
      return fold(BinaryOp::Min, kInfinity);
    case ReduceOp::Max:
      return fold(BinaryOp::Max, -kInfinity);
    case ReduceOp::Product:
      return fold(BinaryOp::Mul, 1);
    default:
      return fold(BinaryOp::Add, 0);
  }
}

void softmax_line(const float* x, int64_t length, int64_t stride, bool logarithm, float* y) {
  const double largest = reduce_line(ReduceOp::Max, x, length, stride);
  double sum = 0;
  double below_largest = 0;
  for (int64_t i = 0; i < length; ++i) {
    const double power = std::exp(x[i * stride] - largest);
    sum += power;
    if (x[i * stride] < largest) below_largest += power;
  }
  const double log_sum = sum < 2 ? std::log1p(below_largest) : std::log(sum);
  for (int64_t i = 0; i < length; ++i) {
    const double shifted = x[i * stride] - largest;
    y[i * stride] = static_cast<float>(logarithm ? shifted - log_sum : std::exp(shifted) / sum);
  }
}

/// Elements that share one mean and variance: `rows` runs of `columns`, which are `stride` apart.
struct Group {
  int64_t rows;
  int64_t columns;
  int64_t stride;

  template <typename Body>
  void for_each(const Body& body) const {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) body((row * stride) + column, column);
    }
  }
};

void normalize(const Group& group, bool center, double epsilon, const float* x, const float* scale, const float* bias,
               float* y) {
  const auto count = static_cast<double>(group.rows * group.columns);
  double sum = 0;
  group.for_each([&](int64_t at, int64_t /*column*/) { sum += x[at]; });
  const double mean = center ? sum / count : 0;
  double squares = 0;
  group.for_each([&](int64_t at, int64_t /*column*/) { squares += (x[at] - mean) * (x[at] - mean); });
  const double deviation = std::sqrt((squares / count) + epsilon);
  group.for_each([&](int64_t at, int64_t column) {
    const double scaled = (x[at] - mean) / deviation * (scale != nullptr ? scale[column] : 1);
    y[at] = static_cast<float>(scaled + (bias != nullptr ? bias[column] : 0));
  });
}

}  // namespace

void reduce(ReduceOp op, const AxisSplit& split, const float* x, float* y) {
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t inner = 0; inner < split.inner; ++inner) {
      const float* line = split.length > 0 ? x + (outer * split.length * split.inner) + inner : x;
      *y++ = static_cast<float>(reduce_line(op, line, split.length, split.inner));
    }
  }
}

void softmax(const AxisSplit& split, bool logarithm, const float* x, float* y) {
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    for (int64_t inner = 0; inner < split.inner; ++inner) {
      const int64_t first = (outer * split.length * split.inner) + inner;
      softmax_line(x + first, split.length, split.inner, logarithm, y + first);
    }
  }
}

void layer_norm(const LayerNormParams& params, const float* x, const float* scale, const float* bias, float* y) {
  const Group row{1, params.columns, params.columns};
  for (int64_t first = 0; first < params.rows * params.columns; first += params.columns) {
    normalize(row, params.center, params.epsilon, x + first, scale, bias, y + first);
  }
}

void group_norm(const GroupNormParams& params, const float* x, const float* scale, const float* bias, float* y) {
  const Group group{params.pixels, params.channels / params.groups, params.channels};
  for (int64_t image = 0; image < params.batch; ++image) {
    for (int64_t channel = 0; channel < params.channels; channel += group.columns) {
      const int64_t first = (image * params.pixels * params.channels) + channel;
      normalize(group, true, params.epsilon, x + first, scale != nullptr ? scale + channel : nullptr,
                bias != nullptr ? bias + channel : nullptr, y + first);
    }
  }
}

}  // namespace minirt::kernels::reference

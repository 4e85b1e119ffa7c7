// my_ops::fps(xyz[B,N,3], count) -> int64[B,count]: farthest point sampling, from point 0.
// It shows an output of another type, a shape that depends on an input's value, scratch memory and threads.
#include <algorithm>
#include <cstdint>
#include <limits>

#include "operators.h"

namespace my_ops {
namespace {

float squared_distance(const float* a, const float* b) {
  float sum = 0;
  for (int axis = 0; axis < 3; ++axis) sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
  return sum;
}

/// Picks, `count` times, the first of the points that are farthest from all those picked before.
void sample(const float* xyz, std::int64_t points, float* nearest, std::int64_t* picked, std::int64_t count) {
  std::fill_n(nearest, points, std::numeric_limits<float>::infinity());
  std::int64_t farthest = 0;
  for (std::int64_t k = 0; k < count; ++k) {
    picked[k] = farthest;
    for (std::int64_t i = 0; i < points; ++i) {
      nearest[i] = std::min(nearest[i], squared_distance(xyz + (3 * i), xyz + (3 * farthest)));
    }
    farthest = std::max_element(nearest, nearest + points) - nearest;
  }
}

struct Fps {
  static void infer_types(const mp::TypeContext& node) { node.set_output_type(0, minirt::DType::Int64); }

  static void infer_shapes(const mp::ShapeContext& node) {
    const mp::Input xyz = node.input(0);
    const mp::Input given = node.input(1);
    node.require(xyz.rank() == 3 && xyz.dim(2) == 3, "xyz must have the shape [B,N,3]");
    node.require(given.size() == 1, "count must be a single number");
    const bool is_int32 = given.dtype() == minirt::DType::Int32;
    const std::int64_t count = is_int32 ? *given.data<std::int32_t>() : *given.data<std::int64_t>();
    node.require(count >= 0, "count must not be negative");
    node.require(count == 0 || xyz.dim(1) > 0, "there are no points to sample");
    node.set_output_shape(0, {xyz.dim(0), count});
  }

  /// One distance for each point and thread.
  static std::size_t scratch_bytes(const mp::PlanContext& node) {
    return sizeof(float) * node.input(0).dim(1) * node.thread_count();
  }

  static void run(const mp::RunContext& node) {
    const std::int64_t points = node.input(0).dim(1);
    const std::int64_t count = node.output(0).dim(1);
    const float* xyz = node.input(0).data<float>();
    std::int64_t* picked = node.output(0).data<std::int64_t>();
    node.parallel_for(node.input(0).dim(0), 5.0 * points * count,
                      [&](std::int64_t begin, std::int64_t end, int thread) {
                        float* nearest = node.scratch<float>() + (thread * points);
                        for (std::int64_t b = begin; b < end; ++b)
                          sample(xyz + (b * points * 3), points, nearest, picked + (b * count), count);
                      });
  }
};

}  // namespace

mp::Definition define_fps() { return mp::define<Fps>("my_ops", "fps").inputs(2).outputs(1).reads_value(1); }

}  // namespace my_ops

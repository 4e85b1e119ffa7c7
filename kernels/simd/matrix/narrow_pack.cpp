// Lays narrow weights out as panels.
#include "simd/matrix/narrow.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

bool is_byte(const WeightCoding& coding) {
  return coding.code == WeightCoding::Code::Int8 || coding.code == WeightCoding::Code::UInt8;
}

// Goes through the source in the order in which it lies, a block at a time. `flip` is the bits to invert.
template <typename T>
void copy_codes(const ProductPlan& plan, const T* weight, int64_t columns, T flip, T* __restrict codes) {
  constexpr int64_t kBlockInputs = 64;
  const int64_t inputs = group_inputs(plan.params);
  const int64_t taps = tap_count(plan.params.window);
  const int64_t width = round_up(columns, kLanes);
  const int64_t column_stride = plan.weight_column_stride;
  const int64_t input_stride = taps * plan.weight_depth_stride;
  if (width != columns) __builtin_memset(codes, 0, inputs * taps * width * sizeof(T));
  for (int64_t first = 0; first < inputs; first += kBlockInputs) {
    const int64_t count = smaller(inputs - first, kBlockInputs);
    for (int64_t tap = 0; tap < taps; ++tap) {
      const T* from = weight + (first * input_stride) + (tap * plan.weight_depth_stride);
      T* to = codes + (((tap * inputs) + first) * width);
      for (int64_t k = 0; column_stride == 1 && k < count; ++k) {
        for (int64_t j = 0; j < columns; ++j) to[(k * width) + j] = from[(k * input_stride) + j] ^ flip;
      }
      for (int64_t j = 0; column_stride != 1 && j < columns; ++j) {
        for (int64_t k = 0; k < count; ++k) to[(k * width) + j] = from[(k * input_stride) + (j * column_stride)] ^ flip;
      }
    }
  }
}

}  // namespace

int64_t narrow_column_size(const ProductPlan& plan) {
  const int64_t depth = group_inputs(plan.params) * tap_count(plan.params.window);
  return is_byte(*plan.coding) ? 2 + divide_up(depth, 4) : divide_up(depth, 2);
}

void pack_narrow_panel(const ProductPlan& plan, const void* weight, Range columns, float* panel) {
  const WeightCoding& coding = *plan.coding;
  const int64_t width = round_up(columns.size(), kLanes);
  const int64_t first = columns.begin * plan.weight_column_stride;
  // The codes may end short of the panel.
  __builtin_memset(panel + ((narrow_column_size(plan) - 1) * width), 0, width * sizeof(float));
  if (!is_byte(coding)) {
    return copy_codes<std::uint16_t>(plan, static_cast<const std::uint16_t*>(weight) + first, columns.size(), 0,
                                     reinterpret_cast<std::uint16_t*>(panel));
  }
  const std::uint8_t shift = coding.code == WeightCoding::Code::Int8 ? 128 : 0;
  for (int64_t j = 0; j < width; j += kLanes) {
    const int64_t count = smaller(columns.size() - j, kLanes);
    store(panel + j, load_partial(coding.scales + columns.begin + j, count));
    store(panel + width + j,
          load_partial(coding.zero_points + columns.begin + j, count) + Vec(static_cast<float>(shift)));
  }
  copy_codes(plan, static_cast<const std::uint8_t*>(weight) + first, columns.size(), shift,
             reinterpret_cast<std::uint8_t*>(panel + (2 * width)));
}

}  // namespace minirt::kernels::MINIRT_ISA

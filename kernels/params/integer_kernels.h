// The kernels for 8-bit tensors, as a table that each instruction set and the plain loops fill in.
#pragma once

#include <cstdint>

#include "params/block.h"
#include "params/integer.h"

namespace minirt::kernels {

/// The innermost loop of the SIMD products. See simd/integer/panel.h.
struct PanelMultiplier;

inline constexpr std::int64_t kScratchTag = 8;

/// All that is settled about a product before the data arrive. Tasks may run in any order and on any threads.
struct IntegerProductPlan {
  /// For profiles: "depthwise". With the table's name and the parameters of the weights, it decides the packed bytes.
  const char* name = nullptr;
  IntegerProductParams params;

  /// Runs the tasks [first, last). `scratch` holds `scratch_size` bytes for this thread alone, aligned to 64. The
  /// first kScratchTag of them are zeroed before the first call for these data; later calls may reuse what it prepared.
  void (*run)(const IntegerProductPlan& plan, const IntegerProductData& data, std::uint8_t* scratch, std::int64_t first,
              std::int64_t last) = nullptr;
  std::int64_t tasks = 0;
  /// A multiple of 64, like `packed_size`.
  std::int64_t scratch_size = 0;

  /// Runs the packing tasks [first, last). `packed` is aligned to 64 bytes.
  void (*pack)(const IntegerProductPlan& plan, const std::uint8_t* weight, std::uint8_t* packed, std::int64_t first,
               std::int64_t last) = nullptr;
  std::int64_t pack_tasks = 0;
  /// Follows all of them, unless it is null.
  void (*finish_packing)(const IntegerProductPlan& plan, std::uint8_t* packed) = nullptr;
  std::int64_t packed_size = 0;
  /// Whether other image sizes may call for another packing.
  bool packing_depends_on_shape = false;

  // The rest is for the kernels.

  const PanelMultiplier* multiplier = nullptr;
  std::int64_t row_blocks = 1;
  std::int64_t column_blocks = 1;
};

/// No output may coincide with an input. In a Block all steps are 1, except that those of inputs may be 0.
struct IntegerKernels {
  /// "avx2", "avx512_vnni", "reference".
  const char* name;
  const PanelMultiplier* multiplier;

  IntegerProductPlan (*plan_product)(const IntegerProductParams& params, const PanelMultiplier* multiplier,
                                     int threads);

  /// The byte for x / scale.
  void (*quantize)(const Block& block, const float* x, float scale, const ByteTarget& target, std::uint8_t* y);
  void (*dequantize)(const Block& block, const std::uint8_t* x, ByteCoding coding, float scale, float* y);
  /// y = table[x]
  void (*look_up)(const Block& block, const std::uint8_t* x, const std::uint8_t* table, std::uint8_t* y);
  void (*arithmetic)(const ByteArithmetic& params, const Block& block, const std::uint8_t* a, const std::uint8_t* b,
                     std::uint8_t* y);
  /// Computes the output lines [first, last), counted through all images.
  void (*resample)(const ByteResampling& params, const std::uint8_t* x, std::uint8_t* y, std::int64_t first,
                   std::int64_t last);
  /// Turns three planes of `count` bytes into as many pixels.
  void (*interleave_three)(const std::uint8_t* x, std::int64_t plane_stride, std::int64_t count, std::uint8_t* y);
};

}  // namespace minirt::kernels

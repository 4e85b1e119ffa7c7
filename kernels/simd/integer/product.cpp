// Any integer convolution or matrix product: a block of rows meets one panel after another.
//
// The kernels multiply the bytes as they are. With zero points a and b, and a depth of K,
//   sum((x - a) * (w - b)) = sum(x * w) - a * (sum(w) - K * b) - b * sum(x)
// of which the second term is where each column's sums start, and the third is needed only where b is not 0.
#include "simd/integer/functions.h"

namespace minirt::kernels::MINIRT_ISA::integer {
namespace {

/// Short rows stay in the first-level cache with their results, and long ones in the second while the panels pass.
int64_t block_rows_for(const ConvParams& conv) {
  const int64_t depth = larger(padded_depth(conv), 1);
  const int64_t in_first_level = (int64_t{28} << 10) / (depth + group_outputs(conv) + kStepBytes);
  return smaller(larger(in_first_level, 64), (int64_t{256} << 10) / depth);
}

int64_t row_tiles(const IntegerProductPlan& plan) {
  return divide_up(output_pixels(plan.params.conv.window), plan.multiplier->tile_rows);
}

/// A block of rows of one group, in the forms that the multiplier may need.
class RowBlock {
 public:
  RowBlock(const IntegerProductPlan& plan, Scratch& scratch)
      : prepared_(scratch),
        conv_(plan.params.conv),
        multiplier_(*plan.multiplier),
        depth_(group_inputs(conv_) * tap_count(conv_.window)),
        // Rows that lie a power of two apart would compete for one set of the cache.
        stride_(round_up(depth_ + kVectorBytes, 64) | 64) {
    const int64_t rows = divide_up(row_tiles(plan), plan.row_blocks) * multiplier_.tile_rows;
    const int64_t size = rows * stride_;
    is_widened_ = scratch.take<bool>(1);
    sums_ = scratch.take<uint32_t>((rows + 1) * kPanelColumns);
    row_sums_ = scratch.take<uint32_t>(rows);
    patches_ = scratch.take<uint8_t>(size);
    even_ = scratch.take<uint8_t>(multiplier_.method == PanelMethod::Widening ? size : 0);
    odd_ = scratch.take<uint8_t>(multiplier_.method == PanelMethod::Widening ? size : 0);
  }

  void select(const IntegerProductData& data, int64_t group, Range pixels) {
    const bool is_new = prepared_.change_to((pixels.begin * conv_.groups) + group);
    pixels_ = pixels;
    if (is_new) *is_widened_ = false;
    const uint8_t flip = data.x_coding.flip ^ (multiplier_.takes_signed_rows ? kByteSign : 0);
    if (flip == 0 && depth_ % kDepthUnit == 0 && is_pointwise(conv_.window)) {
      x_stride_ = conv_.window.input_pixel_stride;
      x_ = data.x + (pixels.begin * x_stride_) + (group * depth_);
    } else {
      if (is_new) gather_patches(conv_, data, group, pixels, flip, patches_, stride_);
      x_stride_ = stride_;
      x_ = patches_;
    }
    if (is_new && data.weight_zero_point != nullptr) add_up_rows();
  }

  /// The sums for the panel whose first column is output channel `column`.
  const uint32_t* multiply(const IntegerProductData& data, const uint8_t* panel, const uint8_t* next_panel,
                           int64_t column) {
    const auto x_zero_point =
        static_cast<uint32_t>(data.x_coding.zero_point - (multiplier_.takes_signed_rows ? 128 : 0));
    Bits zero_points[2] = {};
    uint32_t start[kPanelColumns];
    for (int64_t half = 0; half < 2; ++half) {
      const int64_t at = column + (half * kLanes);
      if (data.weight_zero_point != nullptr) zero_points[half] = read<Bits>(data.weight_zero_point + at);
      const Bits centred = read<Bits>(panel + kColumnSumsOffset + (half * kVectorBytes)) -
                           (zero_points[half] * static_cast<uint32_t>(depth_));
      write(start + (half * kLanes), read<Bits>(data.bias + at) - (centred * x_zero_point));
    }

    const auto* header = reinterpret_cast<const PanelHeader*>(panel);
    const bool widens = header->method == PanelMethod::Widening;
    if (widens && !*is_widened_) widen();
    multiplier_.multiply({header, panel + kStepsOffset, round_up(depth_, kDepthUnit), pixels_.size(),
                          widens ? even_ : x_, widens ? stride_ : x_stride_, odd_ - even_, start, sums_, next_panel});

    for (int64_t row = 0; data.weight_zero_point != nullptr && row < pixels_.size(); ++row) {
      for (int64_t half = 0; half < 2; ++half) {
        uint32_t* sums = sums_ + (row * kPanelColumns) + (half * kLanes);
        write(sums, read<Bits>(sums) - (zero_points[half] * row_sums_[row]));
      }
    }
    return sums_;
  }

 private:
  /// Calls `body(position, bytes)` for the vectors of a row, of which the last is filled up with `filler`.
  template <typename Body>
  MINIRT_INLINE void for_each_vector_of(int64_t row, uint8_t filler, const Body& body) const {
    const uint8_t* x = x_ + (row * x_stride_);
    const int64_t depth = depth_;
    int64_t at = 0;
    for (; at + kVectorBytes <= depth; at += kVectorBytes) body(at, read<Bytes>(x + at));
    if (at == depth) return;
    Bytes rest = Bytes{} + filler;
    copy_few<kVectorBytes / 2>(reinterpret_cast<uint8_t*>(&rest), x + at, depth - at);
    body(at, rest);
  }

  void widen() {
    for (int64_t row = 0; row < pixels_.size(); ++row) {
      for_each_vector_of(row, 0, [even = even_ + (row * stride_), odd = odd_ + (row * stride_)](int64_t at, Bytes x) {
        write(even + at, even_unsigned(x));
        write(odd + at, odd_unsigned(x));
      });
    }
    *is_widened_ = true;
  }

  void add_up_rows() {
    const uint8_t flip = multiplier_.takes_signed_rows ? kByteSign : 0;
    for (int64_t row = 0; row < pixels_.size(); ++row) {
      Bits sums{};
      for_each_vector_of(row, flip, [&](int64_t /*at*/, Bytes x) {
        sums = add_small_pairs(sums, even_unsigned(x ^ flip) + odd_unsigned(x ^ flip), Shorts{} + 1);
      });
      auto sum = static_cast<uint32_t>(-depth_ * flip);
      for (int lane = 0; lane < kLanes; ++lane) sum += sums[lane];
      row_sums_[row] = sum;
    }
  }

  PreparedBlock prepared_;
  const ConvParams& conv_;
  const PanelMultiplier& multiplier_;
  int64_t depth_;
  /// Of the rows in scratch memory.
  int64_t stride_;
  bool* is_widened_;
  uint32_t* sums_;
  uint32_t* row_sums_;
  uint8_t* patches_;
  uint8_t* even_;
  uint8_t* odd_;

  Range pixels_;
  const uint8_t* x_ = nullptr;
  int64_t x_stride_ = 0;
};

/// Tasks count through the column blocks, then the groups, and then the row blocks.
void run_panels(const IntegerProductPlan& plan, const IntegerProductData& data, uint8_t* memory, int64_t first,
                int64_t last) {
  const ConvParams& conv = plan.params.conv;
  const int64_t outputs = group_outputs(conv);
  const int64_t panels = group_panels(conv);
  const int64_t size = panel_size(conv);
  const int64_t tile_rows = plan.multiplier->tile_rows;
  const int64_t all_tiles = row_tiles(plan);
  Scratch scratch(reinterpret_cast<float*>(memory));
  RowBlock block(plan, scratch);
  for (int64_t task = first; task < last; ++task) {
    const int64_t group = task / plan.column_blocks % conv.groups;
    const Range tiles = piece(all_tiles, plan.row_blocks, task / plan.column_blocks / conv.groups);
    const Range pixels{tiles.begin * tile_rows, smaller(tiles.end * tile_rows, output_pixels(conv.window))};
    block.select(data, group, pixels);
    const Range part = piece(panels, plan.column_blocks, task % plan.column_blocks);
    for (int64_t index = part.begin; index < part.end; ++index) {
      const uint8_t* panel = data.weight + (((group * panels) + index) * size);
      const Range columns{(group * outputs) + (index * kPanelColumns),
                          (group * outputs) + smaller((index + 1) * kPanelColumns, outputs)};
      const uint8_t* next_panel = index + 1 < panels ? panel + size : data.weight;
      store_results(plan.params, data, block.multiply(data, panel, next_panel, columns.begin), pixels, columns);
    }
  }
}

}  // namespace

IntegerProductPlan plan_product(const IntegerProductParams& params, const PanelMultiplier* multiplier, int threads) {
  const ConvParams& conv = params.conv;
  if (suits_depthwise_kernel(conv)) return plan_depthwise(params, threads);
  const bool may_use_winograd = weights_suit_winograd(params, *multiplier);
  if (may_use_winograd && image_suits_winograd(conv.window)) return plan_winograd(params, threads);
  IntegerProductPlan plan{.name = "panels",
                          .params = params,
                          .run = run_panels,
                          .packing_depends_on_shape = may_use_winograd || is_depthwise(conv),
                          .multiplier = multiplier};
  plan_panel_packing(plan);

  plan.row_blocks = divide_up(row_tiles(plan), larger(block_rows_for(conv) / multiplier->tile_rows, 1));
  plan.column_blocks = column_blocks_for(threads, plan.row_blocks * conv.groups, group_panels(conv));
  plan.tasks = plan.row_blocks * conv.groups * plan.column_blocks;
  plan.scratch_size = scratch_size_of<RowBlock>(plan);
  return plan;
}

}  // namespace minirt::kernels::MINIRT_ISA::integer

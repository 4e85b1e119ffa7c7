// RoiAlign and MaxRoiPool: regions of an image, pooled to a fixed size.
#include <bit>

#include "ops/operator.h"
#include "ops/vision/blended_samples.h"
#include "ops/vision/sampled_images.h"
#include "reference/region_pool.h"

namespace minirt::runtime {
namespace {

using kernels::RegionParams;
using kernels::RegionPooling;

enum RegionInput : std::uint8_t { kImages, kRegions, kImageIndices };

RegionParams read_roi_align(const NodeSpec& spec) {
  const Attributes& attributes = spec.attributes;
  const bool is_max = attributes.get_choice("mode", {"avg", "max"}, "avg") == 1;
  const int transformation =
      attributes.get_choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"},
                            spec.opset >= 16 ? "half_pixel" : "output_half_pixel");
  const int64_t samples = attributes.get_int("sampling_ratio", 0);
  require(samples >= 0 && samples <= kernels::kMostSamples, "sampling_ratio must be from 0 to ", kernels::kMostSamples,
          ", but is ", samples);
  return {.pooling = is_max ? RegionPooling::SampledMax : RegionPooling::SampledAverage,
          .bins = {attributes.get_int("output_height", 1), attributes.get_int("output_width", 1)},
          .samples = samples,
          .half_pixel = transformation == 0};
}

RegionParams read_max_roi_pool(const NodeSpec& spec) {
  const std::vector<int64_t> bins = spec.attributes.get_ints("pooled_shape");
  require(bins.size() == 2, "pooled_shape must have 2 values, but is ", bins);
  return {.pooling = RegionPooling::PixelMax, .bins = {bins[0], bins[1]}};
}

void refuse_image(const kernels::Fault& fault) {
  fail(ErrorCode::InvalidModel, "region ", fault.detail, " is in image ", std::bit_cast<double>(fault.value),
       ", but the batch has ", fault.limit);
}

class RegionPool final : public Operator {
 public:
  RegionPool(const NodeSpec& spec, RegionParams (*read)(const NodeSpec&)) : params_(read(spec)) {
    params_.scale = spec.attributes.get_float("spatial_scale", 1);
    require(params_.bins[0] > 0 && params_.bins[1] > 0, "the output size must be positive, but is ", params_.bins,
            " by ", spec.op_type == "RoiAlign" ? "'output_height' and 'output_width'" : "'pooled_shape'");
  }

  void infer_shapes(InferContext& node) const override {
    node.require_rank(kImages, 4);
    node.require_same_dtype({kImages, kRegions});
    node.require_shape(kRegions, {kUnknown, node.has_input(kImageIndices) ? 4 : 5});
    node.require_dtype(kImageIndices, ir::kIntegers);
    node.require_shape(kImageIndices, {node.shape(kRegions)[0]});
    node.set_shape(0, {node.shape(kRegions)[0], node.shape(kImages)[1], params_.bins[0], params_.bins[1]});
  }

  void arrange(LayoutContext& node) const override {
    arrange_sampled_images(node, {kRegions});
    node.read_as(kImageIndices, DType::Int64);
  }

  void prepare(PrepareContext& node) const override {
    RegionParams params = params_;
    params.image = image_size(node.shape(kImages));
    if (const IndexingBackend* device = node.backend().indexing()) {
      return device->pool_regions(node, params, node.input(kImages), node.input(kRegions), node.input(kImageIndices),
                                  refuse_image, node.output(0));
    }
    const Operand x = packed_image(node, kImages);
    const RegionAverager averager(node, params, x.dtype);
    ir::dispatch<float, double>(node.output(0).dtype, [&]<typename T>() {
      node.emit({"region_pool"}, [=, regions = node.input(kRegions), indices = node.input(kImageIndices),
                                  y = node.output(0)](RunContext& run) {
        const int64_t size = y.size() / y.shape[0];
        run.threads().parallel_for(
            y.shape[0], 16 * static_cast<double>(size), [&](int64_t first, int64_t last, [[maybe_unused]] int thread) {
              for (int64_t region = first; region < last; ++region) {
                const T* box = run.data<T>(regions) + (region * regions.shape[1]);
                // Without a list of indices, each region starts with its own.
                const double index = indices ? static_cast<double>(run.data<int64_t>(indices)[region]) : *box++;
                const bool is_in_batch = index >= 0 && index < static_cast<double>(x.shape[0]);
                if (!is_in_batch) refuse_image({std::bit_cast<int64_t>(index), x.shape[0], region});
                const T* image = run.data<T>(x) + (static_cast<int64_t>(index) * params.image.size());
                T* bins = run.data<T>(y) + (region * size);
                if constexpr (std::is_same_v<T, float>) {
                  if (averager.pool(run, thread, image, box, bins)) continue;
                }
                kernels::reference::pool_region(params, image, box, bins);
              }
            });
      });
    });
  }

 private:
  RegionParams params_;
};

constexpr OperatorEntry kRegionOps[] = {
    {"RoiAlign", {10}, {3, 3}, {1, 1}, ir::kFloats, Kernels::Backend, make<RegionPool, read_roi_align>},
    {"MaxRoiPool", {1}, {2, 2}, {1, 1}, ir::kFloats, Kernels::Device, make<RegionPool, read_max_roi_pool>},
};

}  // namespace

OperatorTable region_ops() { return kRegionOps; }

}  // namespace minirt::runtime

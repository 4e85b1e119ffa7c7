// NonMaxSuppression.
#include <bit>
#include <numeric>

#include "backends/backend.h"
#include "backends/indexing_backend.h"
#include "ops/operator.h"
#include "ops/tensor/common.h"
#include "reference/suppression.h"

namespace minirt::runtime {
namespace {

enum SuppressionInput : std::uint8_t { kBoxes, kScores, kMostBoxes, kOverlapThreshold, kScoreThreshold };

void refuse_threshold(const kernels::Fault& fault) {
  fail(ErrorCode::InvalidModel, "iou_threshold must be in [0, 1], but is ",
       std::bit_cast<float>(static_cast<std::uint32_t>(fault.value)));
}

/// Selects in each class of each image, and then sizes the output and lists them all.
struct SuppressionKernel : SuppressionProblem {
  /// [images * classes, boxes] and [images * classes].
  Operand selected;
  Operand counts;

  kernels::reference::SuppressionParams read_params(const RunContext& run) const {
    kernels::reference::SuppressionParams params{.boxes = boxes.shape[1], .boxes_are_centred = boxes_are_centred};
    if (most_selected) params.most_selected = *run.data<int64_t>(most_selected);
    if (overlap_threshold) params.overlap_threshold = *run.data<float>(overlap_threshold);
    if (score_threshold) params.score_threshold = *run.data<float>(score_threshold);
    const bool is_valid = params.overlap_threshold >= 0 && params.overlap_threshold <= 1;
    if (!is_valid) complaint({std::bit_cast<std::uint32_t>(params.overlap_threshold)});
    return params;
  }

  void operator()(RunContext& run) const {
    const kernels::reference::SuppressionParams params = read_params(run);
    const int64_t classes = scores.shape[1];
    const int64_t lists = counts.size();
    int64_t* count = run.data<int64_t>(counts);
    int64_t* chosen = run.data<int64_t>(selected);
    run.threads().parallel_for(lists, 10 * static_cast<double>(params.boxes), [&](int64_t first, int64_t last, int) {
      for (int64_t list = first; list < last; ++list) {
        count[list] = kernels::reference::suppress(params, run.data<float>(boxes) + (list / classes * params.boxes * 4),
                                                   run.data<float>(scores) + (list * params.boxes),
                                                   chosen + (list * params.boxes));
      }
    });

    run.allocate(y, {std::accumulate(count, count + lists, int64_t{0}), 3});
    int64_t* triple = run.data<int64_t>(y);
    for (int64_t list = 0; list < lists; ++list) {
      for (int64_t i = 0; i < count[list]; ++i, triple += 3) {
        triple[0] = list / classes;
        triple[1] = list % classes;
        triple[2] = chosen[(list * params.boxes) + i];
      }
    }
  }
};

class NonMaxSuppression final : public Operator {
 public:
  explicit NonMaxSuppression(const NodeSpec& spec)
      : boxes_are_centred_(spec.attributes.get_bool("center_point_box", false)) {}

  void infer_types(InferContext& node) const override { node.set_dtype(0, DType::Int64); }

  void infer_shapes(InferContext& node) const override {
    node.require_shape(kBoxes, {kUnknown, kUnknown, 4});
    node.require_shape(kScores, {node.shape(kBoxes)[0], kUnknown, node.shape(kBoxes)[1]});
    for (const int input : {kMostBoxes, kOverlapThreshold, kScoreThreshold}) require_scalar(node, input);
    node.set_shape(0, {kUnknown, 3});
  }

  void arrange(LayoutContext& node) const override {
    prefer_device(node);
    for (int input = 0; input < node.input_count(); ++input) {
      node.read_as(input, input == kMostBoxes ? DType::Int64 : DType::Float32);
    }
  }

  void prepare(PrepareContext& node) const override {
    const SuppressionProblem problem{boxes_are_centred_,
                                     node.input(kBoxes),
                                     node.input(kScores),
                                     node.input(kMostBoxes),
                                     node.input(kOverlapThreshold),
                                     node.input(kScoreThreshold),
                                     node.output(0),
                                     refuse_threshold};
    if (const IndexingBackend* device = node.backend().indexing()) return device->suppress(node, problem);
    const Shape& scores = node.shape(kScores);
    const int64_t lists = ir::element_count(scores.slice(0, 2));
    node.emit({"non_max_suppression"}, SuppressionKernel{problem, node.temporary(DType::Int64, {lists, scores[2]}),
                                                         node.temporary(DType::Int64, {lists})});
  }

 private:
  bool boxes_are_centred_;
};

constexpr OperatorEntry kSuppressionOps[] = {
    {"NonMaxSuppression", {10}, {2, 5}, {1, 1}, ir::kFloats, Kernels::Device, make<NonMaxSuppression>},
};

}  // namespace

OperatorTable suppression_ops() { return kSuppressionOps; }

}  // namespace minirt::runtime

// The sizes that built programs rely on, with libstdc++ on a 64-bit machine. It only has to compile.
#include "minirt/compare.hpp"
#include "minirt/frame.h"
#include "minirt/frame.hpp"
#include "minirt/graph.hpp"
#include "minirt/minirt.h"
#include "minirt/minirt.hpp"
#include "minirt/plugin.h"

#if defined(__GLIBCXX__) && defined(__LP64__) && !defined(_GLIBCXX_DEBUG)
namespace minirt {

// A new member of these goes at the end, and takes its bytes from `reserved`.
static_assert(sizeof(ModelOptions) == 344);
static_assert(sizeof(SessionOptions) == 104);
static_assert(sizeof(OptimizeOptions) == 136);
static_assert(sizeof(OptimizeReport) == 88);
static_assert(sizeof(TensorInfo) == 168);
static_assert(sizeof(GraphTensor) == 192);
static_assert(sizeof(NodeInfo) == 272);
static_assert(sizeof(OperatorInfo) == 168);
static_assert(sizeof(Plan) == 104);
static_assert(sizeof(PlanStep) == 216);
static_assert(sizeof(Frame) == 184);
static_assert(sizeof(FrameOptions) == 168);
static_assert(sizeof(TensorComparison) == 160);
static_assert(sizeof(CompareOptions) == 872);
static_assert(sizeof(ModelComparison) == 160);

// These never change.
static_assert(sizeof(Error) == 40);
static_assert(sizeof(NamedShape) == 56);
static_assert(sizeof(NamedTensor) == 48);
static_assert(sizeof(Attribute) == 72);
static_assert(sizeof(Operation) == 112);
static_assert(sizeof(OpsetInfo) == 40);
static_assert(sizeof(PassInfo) == 72);
static_assert(sizeof(SubgraphInfo) == 104);
static_assert(sizeof(MetadataEntry) == 64);
static_assert(sizeof(Connection) == 64);
static_assert(sizeof(ComparedTensor) == 264);
static_assert(sizeof(Plane) == 24);
static_assert(sizeof(FrameMapping) == 32);
static_assert(sizeof(minirt_plane) == 24);
static_assert(sizeof(minirt_frame_mapping) == 32);
static_assert(sizeof(minirt_tensor) == 32);
static_assert(sizeof(minirt_named_shape) == 24);
static_assert(sizeof(minirt_string) == 16);
static_assert(sizeof(minirt_attribute) == 56);

}  // namespace minirt
#endif

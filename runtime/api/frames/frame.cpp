// prepare_frame() in C++ and C. The C function does not stand on the C++ one, since making a Tensor would allocate.
#include "minirt/frame.hpp"

#include "api/c/bridge.h"
#include "api/frames/conversion.h"
#include "api/internals.h"
#include "backends/frames.h"
#include "minirt/frame.h"

namespace minirt {
namespace {

static_assert(MINIRT_PIXEL_RGBA16 == static_cast<int>(PixelFormat::Rgba16));
static_assert(MINIRT_FIT_LETTERBOX_TOP_LEFT == static_cast<int>(Fit::LetterboxTopLeft));

FrameMapping prepare(const Frame& frame, const frames::Pictures& pictures, bool on_device,
                     const FrameOptions& options) {
  const FrameMapping mapping = frames::fit_frame(frame, pictures, options.fit);
  const kernels::FrameConversion conversion = frames::describe_conversion(frame, pictures, options, mapping);
  if (on_device) {
    runtime::convert_frame_on_device(conversion, frame.memory == Memory::Device, options.stream,
                                     {static_cast<std::byte*>(options.staging), options.staging_bytes});
  } else if (frame.memory == Memory::Host) {
    runtime::convert_frame_on_host(conversion, options.isa != nullptr ? options.isa : "");
  } else {
    ir::fail(ErrorCode::InvalidArgument, "a frame in device memory needs a tensor in device memory");
  }
  return mapping;
}

Region from_c(const minirt_region& region) { return {region.x, region.y, region.width, region.height}; }
minirt_region to_c(const Region& region) { return {region.x, region.y, region.width, region.height}; }

Frame from_c(const minirt_frame& given) {
  Frame frame{.format = static_cast<PixelFormat>(given.format),
              .width = given.width,
              .height = given.height,
              .memory = static_cast<Memory>(given.memory),
              .matrix = static_cast<YuvMatrix>(given.matrix),
              .range = static_cast<YuvRange>(given.range)};
  for (std::size_t p = 0; p < frame.planes.size(); ++p) {
    frame.planes[p] = {given.planes[p].data, given.planes[p].size, given.planes[p].stride};
  }
  if (given.region != nullptr) frame.region = from_c(*given.region);
  return frame;
}

FrameOptions from_c(const minirt_frame_options& given, int channels) {
  FrameOptions options{.fit = static_cast<Fit>(given.fit),
                       .sampling = static_cast<Sampling>(given.sampling),
                       .bgr = given.bgr != 0,
                       .pixel_max = given.pixel_max,
                       .batch_index = given.batch_index,
                       .isa = given.isa,
                       .stream = given.stream,
                       .staging = given.staging,
                       .staging_bytes = given.staging_bytes};
  for (int c = 0; c < channels; ++c) {
    if (given.mean != nullptr) options.mean[c] = given.mean[c];
    if (given.deviation != nullptr) options.deviation[c] = given.deviation[c];
    if (given.padding != nullptr) options.padding[c] = given.padding[c];
  }
  return options;
}

}  // namespace

Result<FrameMapping> prepare_frame(const Frame& frame, Tensor& tensor, const FrameOptions& options) {
  return guarded("", [&] {
    void* const elements = const_cast<std::byte*>(Internals::to_ir(tensor).bytes());
    const frames::Pictures pictures(tensor.dtype(), tensor.shape(), elements, options.channel_axis);
    return prepare(frame, pictures, tensor.memory() == Memory::Device, options);
  });
}

}  // namespace minirt

minirt_error* minirt_prepare_frame(const minirt_frame* frame, const minirt_tensor* tensor,
                                   const minirt_frame_options* options, minirt_frame_mapping* mapping) {
  using namespace minirt;
  return c_api::attempt([&] {
    const minirt_frame_options given = c_api::options_from(options);
    const runtime::Feed target = c_api::to_feed(c_api::not_null(tensor, "tensor"));
    const frames::Pictures pictures(target.tensor.dtype(), target.tensor.shape(), tensor->data,
                                    static_cast<ChannelAxis>(given.channel_axis));
    const minirt_frame source = c_api::options_from(c_api::not_null(frame, "frame"), "frame");
    const FrameMapping found = prepare(from_c(source), pictures, target.on_device, from_c(given, pictures.channels));
    if (mapping != nullptr) *mapping = {to_c(found.in_frame), to_c(found.in_tensor)};
  });
}

void minirt_box_to_frame(const minirt_frame_mapping* mapping, float box[4]) {
  using namespace minirt;
  const Box moved =
      FrameMapping{from_c(mapping->in_frame), from_c(mapping->in_tensor)}.to_frame({box[0], box[1], box[2], box[3]});
  box[0] = moved.x1;
  box[1] = moved.y1;
  box[2] = moved.x2;
  box[3] = moved.y2;
}

// The layout of sampled images.
#include "ops/vision/sampled_images.h"

#include <algorithm>

#include "ops/math/elementwise.h"

namespace minirt::runtime {

void arrange_sampled_images(LayoutContext& node, std::initializer_list<int> coordinates) {
  const DType stored = suits_backend(node.dtype(0)) ? DType::Float32 : DType::Float64;
  const Layout image = Layout::channels_last(node.rank(0), Gaps::None);
  node.read(0, image);
  node.read_as(0, stored);
  for (const int input : coordinates) node.read_as(input, stored);
  node.write(0, image);
  node.write_as(0, stored);
}

kernels::reference::ImageSize image_size(const Shape& image) {
  kernels::reference::ImageSize size{.channels = image[1], .axes = image.rank() - 2};
  if (size.axes > kernels::reference::kMaxImageAxes) {
    fail(ErrorCode::Unsupported, "an image can have at most 3 spatial axes, but is ", image);
  }
  std::copy(image.begin() + 2, image.end(), size.lengths.begin());
  return size;
}

}  // namespace minirt::runtime

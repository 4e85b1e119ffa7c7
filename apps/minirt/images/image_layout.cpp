// A model does not say which axis holds the channels, so the sizes must tell.
#include "images/image_layout.h"

#include <algorithm>

namespace minirt::cli {

std::optional<ImageLayout> ImageLayout::of(const Shape& shape) {
  const std::size_t rank = shape.size();
  const auto may_be_one = [](std::int64_t size) { return size == 1 || size < 0; };
  if (rank == 2) {
    const bool is_batch_of_vectors = may_be_one(shape[0]) && shape[1] >= 0;
    return is_batch_of_vectors ? std::nullopt : std::optional<ImageLayout>({rank, false, 1, shape[0], shape[1]});
  }
  if (rank < 2 || !std::all_of(shape.begin(), shape.end() - 3, may_be_one)) return std::nullopt;

  const std::int64_t first = shape[rank - 3];
  const std::int64_t middle = shape[rank - 2];
  const std::int64_t last = shape[rank - 1];
  for (const int channels : {3, 1, 4}) {
    if (first == channels) return ImageLayout{rank, false, channels, middle, last};
    if (last == channels) return ImageLayout{rank, true, channels, first, middle};
  }
  // Keras gives grey pictures as [batch,H,W].
  if (first < 0) return ImageLayout{rank, false, rank == 3 && last >= 0 ? 1 : 3, middle, last};
  if (last < 0) return ImageLayout{rank, true, 3, first, middle};
  return std::nullopt;
}

Shape ImageLayout::shape() const {
  if (rank == 2) return {height, width};
  Shape sizes = channels_last ? Shape{height, width, channels} : Shape{channels, height, width};
  sizes.insert(sizes.begin(), rank - 3, 1);
  return sizes;
}

std::size_t ImageLayout::index(int x, int y, int channel) const {
  return channels_last ? (((y * width) + x) * channels) + channel : (((channel * height) + y) * width) + x;
}

}  // namespace minirt::cli

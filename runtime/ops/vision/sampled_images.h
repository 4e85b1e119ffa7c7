// What the operators that sample images between their pixels share.
#pragma once

#include <initializer_list>

#include "core/contexts.h"
#include "reference/sampling.h"

namespace minirt::runtime {

/// Asks for input 0 and output 0 channels-last without gaps. These and the `coordinates` inputs are stored as
/// float32, or as float64 where that would lose digits of input 0.
void arrange_sampled_images(LayoutContext& node, std::initializer_list<int> coordinates);

/// Of an image [batch, channels, ...]. Fails beyond three spatial axes.
kernels::reference::ImageSize image_size(const Shape& image);

}  // namespace minirt::runtime

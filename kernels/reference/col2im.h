// Adds the blocks that a window has cut from an image back together.
#pragma once

#include <cstdint>

#include "params/window.h"

namespace minirt::kernels::reference {

/// Computes the planes [first, last) from dense [plane][taps][window's outputs] into dense [plane][window's inputs].
/// T is float, double or int64_t.
template <typename T>
void col2im(const Window& window, const T* columns, T* images, std::int64_t first, std::int64_t last);

}  // namespace minirt::kernels::reference

// Col2Im, one block after another.
#include "reference/col2im.h"

#include <algorithm>
#include <type_traits>

#include "reference/window_taps.h"

namespace minirt::kernels::reference {

using std::int64_t;

template <typename T>
void col2im(const Window& window, const T* columns, T* images, int64_t first, int64_t last) {
  using Sum = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const int64_t pixels = window.depth.input * window.height.input * window.width.input;
  const int64_t blocks = window.depth.output * window.height.output * window.width.output;
  const int64_t taps = window.depth.kernel * window.height.kernel * window.width.kernel;
  for (int64_t plane = first; plane < last; ++plane) {
    T* image = images + (plane * pixels);
    std::fill_n(image, pixels, T{0});
    for (int64_t block = 0; block < blocks; ++block) {
      for_each_tap(window, block, [&](int64_t tap, int64_t pixel) {
        image[pixel] = static_cast<Sum>(image[pixel]) + columns[(((plane * taps) + tap) * blocks) + block];
      });
    }
  }
}

template void col2im(const Window&, const float*, float*, int64_t, int64_t);
template void col2im(const Window&, const double*, double*, int64_t, int64_t);
template void col2im(const Window&, const int64_t*, int64_t*, int64_t, int64_t);

}  // namespace minirt::kernels::reference

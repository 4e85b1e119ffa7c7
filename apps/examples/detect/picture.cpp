#include "picture.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "exif.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#include <stb_image.h>
#include <stb_image_write.h>

Picture read_picture(const std::string& path) {
  Picture picture;
  stbi_uc* pixels = stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, 3);
  if (pixels == nullptr) throw std::runtime_error(path + ": cannot read it as a PNG or JPEG file");
  picture.rgb.assign(pixels, pixels + (std::size_t{3} * picture.width * picture.height));
  stbi_image_free(pixels);
  std::ostringstream file;
  file << std::ifstream(path, std::ios::binary).rdbuf();
  minirt::exif::turn_upright(file.str(), picture.rgb, picture.width, picture.height);
  return picture;
}

void write_png(const std::string& path, const Picture& picture) {
  std::ofstream file(path, std::ios::binary);
  const auto append = [](void* stream, void* data, int size) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(data), size);
  };
  const int written = stbi_write_png_to_func(append, &file, picture.width, picture.height, 3, picture.rgb.data(), 0);
  if (written == 0 || !file.flush()) throw std::runtime_error(path + ": cannot write the file");
}

void draw_box(Picture& picture, float x1, float y1, float x2, float y2, unsigned kind) {
  static constexpr std::uint8_t kColours[6][3] = {{0, 255, 0},   {255, 0, 255}, {0, 255, 255},
                                                  {255, 255, 0}, {255, 0, 0},   {0, 96, 255}};
  const auto edge = [](float at, int size) { return static_cast<int>(std::lround(std::fmin(std::fmax(at, 0), size))); };
  const int left = edge(x1, picture.width);
  const int top = edge(y1, picture.height);
  const int right = edge(x2, picture.width);
  const int bottom = edge(y2, picture.height);
  const int thickness = 1 + (picture.width / 600);
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      if (std::min({x - left, right - 1 - x, y - top, bottom - 1 - y}) >= thickness) continue;
      std::copy_n(kColours[kind % 6], 3, &picture.rgb[3 * ((std::size_t{1} * y * picture.width) + x)]);
    }
  }
}

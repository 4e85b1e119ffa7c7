// Reads and writes through stb, whose code stb.c holds.
#include "images/image_file.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <string_view>

#include "files/paths.h"
#include "images/exif.h"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

bool is_png_or_jpeg(std::string_view start) {
  return start.starts_with("\x89PNG") || start.starts_with("\xff\xd8\xff");
}

[[noreturn]] void fail_to_decode() {
  const char* reason = stbi_failure_reason();
  fail(format("the picture is damaged, or of a rare kind (%s)", reason != nullptr ? reason : "no reason is given"));
}

}  // namespace

bool is_image_file(const std::string& path) {
  constexpr std::array kExtensions{".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".heic", ".avif"};
  // A pipe is left alone, since it can be read only once.
  if (!is_regular_file(path)) return false;
  return std::ranges::any_of(kExtensions, [&](const char* extension) { return has_extension(path, extension); }) ||
         is_png_or_jpeg(read_file(path, 4));
}

Image read_image(const std::string& path, int channels) {
  const std::string file = read_file(path, std::numeric_limits<int>::max());
  if (!is_png_or_jpeg(file))
    fail("this is neither a PNG nor a JPEG file, which are the kinds of picture that are read");
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(bytes, size, &width, &height, nullptr) != 0) Image::check_size(width, height);
  const bool is_deep = stbi_is_16_bit_from_memory(bytes, size) != 0;
  const std::unique_ptr<void, void (*)(void*)> samples(
      is_deep ? static_cast<void*>(stbi_load_16_from_memory(bytes, size, &width, &height, nullptr, channels))
              : stbi_load_from_memory(bytes, size, &width, &height, nullptr, channels),
      stbi_image_free);
  if (!samples) fail_to_decode();
  Image image(width, height, channels, is_deep ? 2 : 1);
  std::copy_n(static_cast<const std::uint8_t*>(samples.get()), image.bytes.size(), image.bytes.begin());
  exif::turn_upright(file, image.bytes, image.width, image.height);
  return image;
}

void write_png(const std::string& path, const Image& image) {
  std::string file;
  const auto append = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  };
  if (stbi_write_png_to_func(append, &file, image.width, image.height, image.channels, image.bytes.data(), 0) == 0) {
    fail(path + ": there is not enough memory to compress the picture");
  }
  replace_file(path, file);
}

}  // namespace minirt::cli

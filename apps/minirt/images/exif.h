// A camera stores its pixels as the sensor lay, and notes in the file which way is up.
// The example detect uses this too, so it needs nothing but C++17.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace minirt::exif {

/// 0 past the end.
inline std::size_t number_at(std::string_view bytes, std::size_t at, std::size_t length, bool big_endian = true) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < length && at + length <= bytes.size(); ++i) {
    value = (value << 8U) | static_cast<unsigned char>(bytes[at + (big_endian ? i : length - 1 - i)]);
  }
  return value;
}

/// Exif data is a small TIFF file. This finds it among a PNG file's chunks, or gives "".
inline std::string_view tiff_in_png(std::string_view file) {
  for (std::size_t at = 8; at + 8 <= file.size(); at += 12 + number_at(file, at, 4)) {
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, number_at(file, at, 4));
  }
  return {};
}

/// The same among a JPEG file's segments, which may have padding between them.
inline std::string_view tiff_in_jpeg(std::string_view file) {
  constexpr std::size_t kExifMarker = 0xffe1;
  constexpr std::size_t kPixelsMarker = 0xffda;
  constexpr std::string_view kSignature("Exif\0\0", 6);
  for (std::size_t at = 2; at + 4 <= file.size();) {
    const std::size_t marker = number_at(file, at, 2);
    if (marker == kPixelsMarker) break;
    if (marker == kExifMarker && file.substr(at + 4, kSignature.size()) == kSignature) {
      return file.substr(at + 4 + kSignature.size());
    }
    const bool is_padding = marker <= 0xff00 || marker == 0xffff;
    at += is_padding ? 1 : 2 + number_at(file, at + 2, 2);
  }
  return {};
}

/// What a PNG or JPEG file states, which should be from 1 to 8; or 0.
inline std::size_t orientation_of(std::string_view file) {
  constexpr std::size_t kOrientationTag = 0x112;
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kLongType = 4;
  const std::string_view tiff = file.substr(0, 4) == "\x89PNG" ? tiff_in_png(file) : tiff_in_jpeg(file);
  const auto field = [&](std::size_t at, std::size_t length) {
    return number_at(tiff, at, length, tiff.substr(0, 2) == "MM");
  };
  const std::size_t directory = field(4, 4);
  for (std::size_t i = 0; i < field(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + (i * kEntryBytes);
    if (field(entry, 2) == kOrientationTag) return field(entry + 8, field(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return 0;
}

/// Turns and mirrors the pixels that were decoded from `file`, as it asks. They lie row by row, and are at least one.
/// Absent or damaged Exif data leaves them as they are.
inline void turn_upright(std::string_view file, std::vector<std::uint8_t>& pixels, int& width, int& height) {
  const std::size_t orientation = orientation_of(file);
  if (orientation < 2 || orientation > 8) return;
  const bool transposes = orientation >= 5;
  const bool mirrors_x = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const bool mirrors_y = orientation == 3 || orientation == 4 || orientation >= 7;
  const std::size_t stored_width = width;
  const std::size_t pixel_bytes = pixels.size() / stored_width / height;
  if (transposes) std::swap(width, height);
  std::vector<std::uint8_t> turned(pixels.size());
  std::uint8_t* next = turned.data();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const int u = mirrors_x ? width - 1 - x : x;
      const int v = mirrors_y ? height - 1 - y : y;
      const std::size_t source = transposes ? (u * stored_width) + v : (v * stored_width) + u;
      next = std::copy_n(&pixels[source * pixel_bytes], pixel_bytes, next);
    }
  }
  pixels = std::move(turned);
}

}  // namespace minirt::exif

// A JPEG file is a row of segments. One of them may hold a small TIFF file, whose first directory has the orientation.
#include "images/exif.h"

#include <algorithm>
#include <cstddef>

namespace minirt::cli {
namespace {

/// 0 past the end.
std::size_t number_at(std::string_view bytes, std::size_t at, std::size_t length, bool big_endian = true) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < length && at + length <= bytes.size(); ++i) {
    value = (value << 8U) | static_cast<unsigned char>(bytes[at + (big_endian ? i : length - 1 - i)]);
  }
  return value;
}

int tiff_orientation(std::string_view tiff) {
  constexpr std::size_t kOrientationTag = 0x112;
  constexpr std::size_t kEntryBytes = 12;
  const bool big_endian = tiff.starts_with("MM");
  const std::size_t directory = number_at(tiff, 4, 4, big_endian);
  for (std::size_t i = 0; i < number_at(tiff, directory, 2, big_endian); ++i) {
    const std::size_t entry = directory + 2 + (i * kEntryBytes);
    if (number_at(tiff, entry, 2, big_endian) != kOrientationTag) continue;
    return std::max(static_cast<int>(number_at(tiff, entry + 8, 2, big_endian)), 1);
  }
  return 1;
}

}  // namespace

int exif_orientation(std::string_view file) {
  constexpr std::size_t kExifMarker = 0xffe1;
  constexpr std::size_t kPixelsMarker = 0xffda;
  constexpr std::string_view kSignature("Exif\0\0", 6);
  for (std::size_t at = 2; at + 4 <= file.size() && file[at] == '\xff'; at += 2 + number_at(file, at + 2, 2)) {
    const std::size_t marker = number_at(file, at, 2);
    if (marker == kPixelsMarker) break;
    const std::string_view contents = file.substr(at + 4);
    if (marker == kExifMarker && contents.starts_with(kSignature)) {
      return tiff_orientation(contents.substr(kSignature.size()));
    }
  }
  return 1;
}

}  // namespace minirt::cli

// A camera stores its pixels as the sensor lay, and notes in the file which way is up.
#pragma once

#include <string_view>

namespace minirt::cli {

/// The orientation that a JPEG file states, for upright(). Any other file, or damaged Exif data, gives 1: as stored.
int exif_orientation(std::string_view file);

}  // namespace minirt::cli

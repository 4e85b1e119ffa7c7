// What detect.cpp needs besides minirt: picture files, and rectangles. Failures are thrown.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct Picture {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> rgb;
};

/// A PNG or JPEG file, turned upright by its Exif orientation.
Picture read_picture(const std::string& path);

void write_png(const std::string& path, const Picture& picture);

/// Outlines the box on its inside, in a colour that depends on `kind`.
void draw_box(Picture& picture, float x1, float y1, float x2, float y2, unsigned kind);

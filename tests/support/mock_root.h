// A folder that stands for the root of the file system, for made-up /proc and /sys trees.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/scratch.h"

namespace minirt::test {

class MockRoot {
 public:
  std::string path() const { return folder_.path(); }

  void put(const std::string& file, std::string_view contents) const {
    std::filesystem::create_directories(std::filesystem::path(folder_ / file).parent_path());
    folder_.write(file, contents);
  }
  void put_for_core(int core, const std::string& file, int number) const {
    put("sys/devices/system/cpu/cpu" + std::to_string(core) + "/" + file, std::to_string(number) + "\n");
  }

 private:
  ScratchFolder folder_;
};

}  // namespace minirt::test

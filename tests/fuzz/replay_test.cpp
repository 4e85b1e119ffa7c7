// Runs the fuzz targets without libFuzzer, on the inputs that are kept in inputs/.
#include <doctest/doctest.h>

#include <filesystem>
#include <string>

#include "fuzz/targets.h"
#include "platform/files.h"

namespace minirt::fuzz {
namespace {

void replay(const std::string& folder, void (*target)(std::string_view)) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator("inputs/" + folder)) {
    INFO(file.path().string());
    CHECK_NOTHROW(target(platform::read_file(file.path())));
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("every kept input is handled or refused") {
  replay("model", try_model);
  replay("npy", try_npy);
  replay("npz", try_npz);
  replay("plugin_info", try_plugin_info);
}

}  // namespace
}  // namespace minirt::fuzz

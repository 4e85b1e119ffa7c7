#include "support/scratch.h"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <set>

#include "ir/failure.h"
#include "platform/files.h"

namespace minirt::test {

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "minirt-test-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::operator/(std::string_view name) const { return ir::text(path_, "/", name); }

std::string ScratchFolder::write(std::string_view name, std::string_view bytes) const {
  platform::write_file_atomically(*this / name, bytes);
  return *this / name;
}

std::string ScratchFolder::listing() const {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) names.insert(entry.path().filename());
  std::string joined;
  for (const std::string& name : names) joined += ir::text(joined.empty() ? "" : " ", name);
  return joined;
}

void check_mentions(const std::string& message, std::string_view words) {
  const std::string complaint = ir::text("\"", message, "\" lacks \"", words, "\"");
  CHECK_MESSAGE(message.find(words) != std::string::npos, complaint);
}

void check_fails(ir::FunctionRef<void()> body, std::string_view words) {
  std::string message = "(it did not fail)";
  try {
    body();
  } catch (const ir::Failure& failure) {
    message = failure.what();
  }
  check_mentions(message, words);
}

}  // namespace minirt::test

// The one file that uses <filesystem>.
#include "files/paths.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <set>

#include "platform/failure.h"
#include "platform/files.h"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

void check_path(const std::string& path, const char* action, std::error_code error) {
  if (error) fail(path + ": cannot " + action + ": " + error.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::string safe_file_name(std::string_view name) {
  constexpr std::size_t kLongest = 200;  // Leaves room for a number and an extension in 255 bytes.
  constexpr std::string_view kReserved = " !\"#$%&'()*/:;<=>?[\\]^`{|}~";
  std::string safe;
  while (!name.empty() && safe.size() < kLongest) {
    const std::string_view character = name.substr(0, std::max<std::size_t>(utf8_length(name), 1));
    const bool bad_start = safe.empty() && (character == "." || character == "-");
    const bool keep = !bad_start && printable(character) == character && kReserved.find(character[0]) == kReserved.npos;
    safe += keep ? character : "_";
    name.remove_prefix(character.size());
  }
  return safe.empty() ? "_" : safe;
}

}  // namespace

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_regular_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool has_extension(const std::string& path, std::string_view extension) {
  return lower_case(path).ends_with(extension);
}

std::string base_name(const std::string& path) {
  return (fs::absolute(path) / "").lexically_normal().parent_path().filename();
}

std::string program_folder() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path();
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    names.push_back(entry.path().filename());
  }
  check_path(folder, "list the folder", error);
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> folders_holding(const std::string& root, const std::string& file_name) {
  std::vector<std::string> found;
  std::set<fs::path> seen;  // Links are followed, and may form a loop.
  std::vector<std::string> waiting{root};
  while (!waiting.empty()) {
    const fs::path folder = waiting.back();
    waiting.pop_back();
    for (const std::string& name : list_folder(folder)) {
      const fs::path path = folder / name;
      if (name == file_name) found.push_back(folder);
      if (is_folder(path) && seen.insert(fs::canonical(path)).second) waiting.push_back(path);
    }
  }
  std::ranges::sort(found);
  return found;
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  check_path(path, "make the folder", error);
}

std::string read_file(const std::string& path, std::size_t most) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) check_path(path, "open the file", last_error());
  std::string text;
  std::array<char, 4096> chunk{};
  while (std::feof(file.get()) == 0 && text.size() < most) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, std::min(chunk.size(), most - text.size()), file.get()));
    if (std::ferror(file.get()) != 0) check_path(path, "read the file", last_error());
  }
  return text;
}

std::string read_text_file(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string text = read_file(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) fail(path + ": it is in UTF-16; save it as UTF-8");
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

void create_file(const std::string& path, std::string_view text) {
  if (!File(std::fopen(path.c_str(), "wbx"))) check_path(path, "create the file", last_error());
  try {
    replace_file(path, text);
  } catch (...) {
    std::remove(path.c_str());
    throw;
  }
}

void replace_file(const std::string& path, std::string_view text) {
  try {
    platform::write_file_atomically(path, text);
  } catch (const platform::Failure& failure) {
    fail(path + ": " + failure.what());
  }
}

std::vector<std::string> safe_file_names(const std::vector<std::string>& names) {
  std::set<std::string> taken;
  std::vector<std::string> chosen(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (safe_file_name(names[i]) == names[i] && taken.insert(names[i]).second) chosen[i] = names[i];
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (int attempt = 1; chosen[i].empty(); ++attempt) {
      const std::string name = safe_file_name(names[i]) + (attempt == 1 ? "" : format("_%d", attempt));
      if (taken.insert(name).second) chosen[i] = name;
    }
  }
  return chosen;
}

}  // namespace minirt::cli

// The file system. Failures name the path.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace minirt::cli {

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
/// Not a folder, a pipe or a device.
bool is_regular_file(const std::string& path);
/// Whether `path` ends in `extension`, in any letter case.
bool has_extension(const std::string& path, std::string_view extension);
/// The last part of a path; for "." and the like, that of the folder which it means.
std::string base_name(const std::string& path);

/// The folder that holds this program, or "" if that cannot be told.
std::string program_folder();

/// The names of a folder's entries, sorted.
std::vector<std::string> list_folder(const std::string& folder);
/// The folders at any depth, `root` included, that hold a file of this name. They are sorted.
std::vector<std::string> folders_holding(const std::string& root, const std::string& file_name);
/// Makes the folders above it too.
void make_folder(const std::string& path);

/// No more than its first `most` bytes, so that an endless device ends too.
std::string read_file(const std::string& path, std::size_t most = std::size_t{64} << 20U);
/// A file that a person wrote, without its byte order mark. One in UTF-16 is a failure.
std::string read_text_file(const std::string& path);
/// Never replaces a file: one that is there is a failure.
void create_file(const std::string& path, std::string_view text);
/// After a failure, a file that was there is unchanged.
void replace_file(const std::string& path, std::string_view text);

/// For each name from a model, one that is safe as a file's. They all differ, and one that was safe stays as it is.
std::vector<std::string> safe_file_names(const std::vector<std::string>& names);

}  // namespace minirt::cli

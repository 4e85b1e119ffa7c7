#include "onnx/external_data.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "ir/failure.h"

namespace minirt::onnx {
namespace {

std::optional<std::string> find_entry(const proto::TensorProto& tensor, std::string_view key) {
  for (const proto::StringStringEntryProto& entry : tensor.external_data()) {
    if (entry.key() == key) return std::string(entry.value());
  }
  return {};
}

std::optional<std::uint64_t> find_number(const proto::TensorProto& tensor, std::string_view key) {
  const std::optional<std::string> digits = find_entry(tensor, key);
  if (!digits) return {};
  std::uint64_t number = 0;
  const char* end = digits->data() + digits->size();
  const auto [stop, error] = std::from_chars(digits->data(), end, number);
  ir::require(error == std::errc() && stop == end, "external data has the invalid ", key, " '", *digits, "'");
  return number;
}

bool is_within(const std::string& resolved_path, const std::string& folder) {
  const std::string root = platform::resolve_path(folder);
  return !root.empty() && resolved_path.starts_with(root == "/" ? root : root + "/");
}

std::string_view parent_of(std::string_view path) { return path.substr(0, path.rfind('/')); }

/// FOLDER for FOLDER/blobs/HASH and FOLDER/blobs/xx/HASH, as Hugging Face's cache names its files.
std::optional<std::string_view> owner_of_blob(std::string_view path) {
  for (const std::string_view folder : {parent_of(path), parent_of(parent_of(path))}) {
    if (folder.ends_with("/blobs")) return parent_of(folder);
  }
  return {};
}

/// Both paths are resolved. A repository keeps some of its blobs itself, and others in the cache above it.
bool is_in_same_store(const std::string& data, const std::string& model) {
  if (model.empty()) return false;
  if (is_within(data, std::string(parent_of(model)))) return true;
  const auto first = owner_of_blob(data);
  const auto second = owner_of_blob(model);
  return first && second && (*first == *second || parent_of(*first) == *second || *first == parent_of(*second));
}

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

}  // namespace

std::string ExternalData::checked_path(const std::string& location) const {
  ir::require(!location.empty() && location.find('\0') == std::string::npos, "external data has no valid location");
  if (folder_.empty()) {
    ir::fail(ErrorCode::InvalidArgument, "external data file '", location,
             "' cannot be found for a model in memory unless its folder is given");
  }
  std::string path = platform::resolve_path(ir::text(folder_, "/", location));
  const bool climbs = ir::text("/", location, "/").find("/../") != std::string::npos;
  // A missing file outside gets the same message as one that exists, so a model cannot probe for files.
  const bool is_inside = is_within(path, folder_) || (!climbs && (path.empty() || is_in_same_store(path, real_model_)));
  ir::require(is_inside && location.front() != '/', "external data file '", location,
              "' is outside the model's folder");
  if (path.empty()) ir::fail(ErrorCode::Io, "external data file '", location, "' is missing from ", folder_);
  ir::require(is_regular_file(path), "external data file '", location, "' is not a regular file");
  return path;
}

void ExternalData::open(const std::string& location) {
  if (source_ && location == location_) return;
  const std::string path = checked_path(location);
  source_.reset();
  try {
    source_.emplace(file_.emplace(path));
  } catch (...) {
    ir::rethrow_within(ir::text("external data file '", location, "'"));
  }
  location_ = location;
}

ExternalData::Location ExternalData::locate(const proto::TensorProto& tensor,
                                            std::optional<std::uint64_t> default_length) {
  open(find_entry(tensor, "location").value_or(""));
  const std::uint64_t size = file_->size();
  const std::uint64_t offset = find_number(tensor, "offset").value_or(0);
  const std::uint64_t rest = size - std::min(offset, size);
  const std::uint64_t stated_length = find_number(tensor, "length").value_or(0);
  const std::uint64_t length = stated_length > 0 ? stated_length : default_length.value_or(rest);
  ir::require(offset <= size && length <= rest, "external data file '", location_, "' is truncated: it has ", size,
              " bytes, but ", length, " are needed from offset ", offset);
  return {&*source_, {offset, offset + length}};
}

}  // namespace minirt::onnx

// JSON for scripts to read.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace minirt::cli {

using Json = nlohmann::ordered_json;

/// One line of ASCII, so that no name can act on a terminal. Bytes that are not UTF-8 become U+FFFD, and a number that
/// is not finite becomes null.
inline std::string json_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace minirt::cli

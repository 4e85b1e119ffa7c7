// A temporary folder in which tests write files and run the command.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/model.h"
#include "support/run.h"

namespace minirt::test {

using Words = std::vector<std::string>;

struct Outcome {
  /// The exit status, or -1 after a signal.
  int status = -1;
  std::string out;
  std::string err;
};

/// The working folder for as long as it lives, so that paths are relative.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

 private:
  std::string previous_;
  std::string folder_;
};

/// These make the folders above the file too.
void save_text(const std::string& path, std::string_view text);
void save_model(const std::string& path, const ir::Model& model);
/// See graph_text.h for both kinds of text.
void save_model(const std::string& path, std::string_view graph);
void save_tensor(const std::string& path, std::string_view literal, const std::string& name = "");

std::string read_text(const std::string& path);
/// The sorted names of a folder's entries.
Words files_in(const std::string& folder);
/// Empty if the file holds that tensor.
std::string file_difference(const std::string& path, std::string_view literal, double tolerance = 0);

/// A path in the source tree, and one in the build folder.
std::string source_path(const std::string& path);
std::string build_path(const std::string& path);

Words joined(Words first, const Words& second);

Outcome run_program(const Words& words);
Outcome run_minirt(Words arguments);
/// Checks that the command succeeds, and returns its stdout.
std::string succeeds(const Words& arguments);
/// Checks the exit status, that stderr holds `words`, and that stdout is empty.
void check_fails(const Words& arguments, int status, std::string_view words);

/// Checks that `text` holds `words`.
void check_holds(const std::string& text, std::string_view words);

}  // namespace minirt::test

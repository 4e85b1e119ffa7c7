// Files and child processes for the tests of the command.
#include "workspace.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "api/internals.h"
#include "minirt/tensor_file.hpp"
#include "onnx/export.h"
#include "platform/files.h"

namespace minirt::test {
namespace {

namespace fs = std::filesystem;

std::string with_folders(const std::string& path) {
  fs::create_directories(fs::absolute(path).parent_path());
  return path;
}

/// Leaves the folder with only what the command wrote.
std::string take_text(const std::string& path) {
  std::string text = read_text(path);
  fs::remove(path);
  return text;
}

}  // namespace

Workspace::Workspace() : previous_(fs::current_path()), folder_(fs::temp_directory_path() / "minirt-test-XXXXXX") {
  REQUIRE(mkdtemp(folder_.data()) != nullptr);
  fs::current_path(folder_);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(folder_, ignored);
}

void save_text(const std::string& path, std::string_view text) {
  platform::write_file_atomically(with_folders(path), text);
}

void save_model(const std::string& path, const ir::Model& model) { save_text(path, onnx::export_bytes(model)); }

void save_model(const std::string& path, std::string_view graph) { save_model(path, parse_model(graph)); }

void save_tensor(const std::string& path, std::string_view literal, const std::string& name) {
  REQUIRE(write_tensors(with_folders(path), {{name, Internals::to_public(parse_tensor(literal))}}).ok());
}

std::string read_text(const std::string& path) { return platform::read_file(path); }

Words files_in(const std::string& folder) {
  Words names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

std::string file_difference(const std::string& path, std::string_view literal, double tolerance) {
  const Result<Tensor> tensor = read_tensor(path);
  return tensor ? difference(Internals::to_ir(*tensor), parse_tensor(literal), tolerance) : tensor.error().message;
}

std::string source_path(const std::string& path) { return MINIRT_SOURCE_FOLDER "/" + path; }

std::string build_path(const std::string& path) { return MINIRT_BUILD_FOLDER "/" + path; }

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Outcome run_program(const Words& words) {
  std::vector<char*> argv;
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, ".stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, ".stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  REQUIRE(error == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, take_text(".stdout"), take_text(".stderr")};
}

Outcome run_minirt(Words arguments) {
  arguments.insert(arguments.begin(), build_path("minirt"));
  return run_program(arguments);
}

std::string succeeds(const Words& arguments) {
  const Outcome outcome = run_minirt(arguments);
  CHECK_MESSAGE(outcome.status == 0, outcome.out, outcome.err);
  return outcome.out;
}

void check_fails(const Words& arguments, int status, std::string_view words) {
  const Outcome outcome = run_minirt(arguments);
  CHECK_MESSAGE(outcome.status == status, outcome.err);
  check_holds(outcome.err, words);
  CHECK(outcome.out == "");
}

void check_holds(const std::string& text, std::string_view words) {
  CHECK_MESSAGE(text.find(words) != std::string::npos, "'", std::string(words), "' is not in: ", text);
}

}  // namespace minirt::test

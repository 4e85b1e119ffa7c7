// minirt new-op
#include <utility>

#include "arguments/runtime_flags.h"
#include "command.h"
#include "files/paths.h"
#include "scaffold/missing_operator.h"
#include "scaffold/source_text.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

struct File {
  std::string name;
  std::string purpose;
  std::string text;
};

File cmake_file(const std::string& library, const std::vector<MissingOperator>& operators) {
  std::string sources = "plugin.cpp";
  for (const MissingOperator& missing : operators) sources += " " + missing.identifier + ".cpp";
  return {"CMakeLists.txt", "the build",
          format(R"(# Custom operators for minirt:
#   cmake -S . -B build && cmake --build build
#   minirt run MODEL INPUT.npy --plugin build/lib%1$s.so
# If minirt is not found, add -DCMAKE_PREFIX_PATH=FOLDER, with the folder that it is installed or built in.
cmake_minimum_required(VERSION 3.18)
project(%1$s LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(minirt REQUIRED)

add_library(operators MODULE %2$s)
target_link_libraries(operators PRIVATE minirt::plugin)
set_target_properties(operators PROPERTIES OUTPUT_NAME "%1$s" CXX_VISIBILITY_PRESET hidden)
)",
                 library.c_str(), sources.c_str())};
}

File entry_file(const std::vector<MissingOperator>& operators) {
  std::string text = "// The entry point that `minirt --plugin` looks for.\n#include <minirt/plugin.hpp>\n\n";
  std::vector<std::string> calls;
  for (const MissingOperator& missing : operators) {
    calls.push_back("define_" + missing.identifier + "()");
    text += "minirt::plugin::Definition " + calls.back() + ";\n";
  }
  return {"plugin.cpp", "the list of operators", text + "\nMINIRT_PLUGIN(" + join(calls, ", ") + ")\n"};
}

/// As one word for a shell.
std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./";
  if (text.find_first_not_of(kPlain) == std::string::npos) return text;
  return '\'' + printable(join(split(text, '\''), "'\\''")) + '\'';
}

/// Where find_package() finds the minirt that this command belongs to, as a flag for CMake; or "".
std::string prefix_flag() {
  const std::string folder = program_folder();
  const std::string parent = folder.substr(0, folder.rfind('/'));
  if (path_exists(folder + "/minirt-config.cmake")) return " -DCMAKE_PREFIX_PATH=" + shell_word(folder);
  const bool is_standard = parent == "/usr" || parent == "/usr/local";
  return !is_standard && path_exists(parent + "/include/minirt") ? " -DCMAKE_PREFIX_PATH=" + shell_word(parent) : "";
}

class NewOpCommand : public Command {
 public:
  void declare(Options& options) override {
    options.text("MODEL", "", model_path_, "An ONNX file with operators that minirt lacks").required();
    options.text("-o", "FOLDER", folder_, "Where the project goes; no file in it is replaced").required();
    flags_.declare_operator_flags(options);
    options.example("minirt new-op model.onnx -o my_ops");
  }

  int run() override {
    const std::vector<MissingOperator> operators = find_missing_operators(load());
    if (operators.empty()) {
      report("note", model_path_ + " lacks no operator, so nothing was written");
      return kSuccess;
    }
    const std::string library = snake_case(base_name(folder_), "operators");
    std::vector<File> files{cmake_file(library, operators), entry_file(operators)};
    for (const MissingOperator& missing : operators) {
      files.push_back({missing.identifier + ".cpp", missing.title, operator_source(missing)});
    }
    write(files);

    const std::string build = folder_ + (folder_.ends_with('/') ? "build" : "/build");
    print("\nWrite each run(), and check its infer_shapes(). Then:\n");
    print("  cmake -S " + shell_word(folder_) + " -B " + shell_word(build) + prefix_flag() + "\n");
    print("  cmake --build " + shell_word(build) + "\n");
    print("  minirt run " + shell_word(model_path_) + " INPUT.npy --plugin " +
          shell_word(build + "/lib" + library + ".so") + "\n");
    return kSuccess;
  }

 private:
  /// With functions inlined and Constant nodes as initializers, unless the model is too broken for that.
  Graph load() const {
    Graph graph = unwrap(Graph::load(model_path_, flags_.model));
    const auto tidied = graph.optimize({.passes = {"extract_constant_to_initializer"}, .inline_functions = true});
    if (!tidied) report("warning", tidied.error().message);
    return graph;
  }

  void write(const std::vector<File>& files) const {
    for (const File& file : files) {
      if (path_exists(folder_ + "/" + file.name)) {
        fail(folder_ + "/" + file.name + " exists already, so nothing was written; choose another folder");
      }
    }
    make_folder(folder_);
    Table table("ll");
    for (const File& file : files) {
      create_file(folder_ + "/" + file.name, file.text);
      table.add({file.name, file.purpose});
    }
    print("Wrote to " + printable(folder_) + ":\n" + table.text("  "));
  }

  std::string model_path_;
  std::string folder_;
  RuntimeFlags flags_;
};

}  // namespace

std::unique_ptr<Command> make_new_op_command() { return std::make_unique<NewOpCommand>(); }

}  // namespace minirt::cli

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

/// Weak, since the fuzzers share these helpers and get their main() from libFuzzer.
[[gnu::weak]] int main(int argc, char** argv) { return doctest::Context(argc, argv).run(); }

// A plugin for qemu 7.2: at exit it writes each block of guest code that ran, as "count word word ...".
// Debian ships no header for plugins, so the few functions used are declared here.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t qemu_plugin_tb_n_insns(void* block);
void* qemu_plugin_tb_get_insn(void* block, size_t index);
const void* qemu_plugin_insn_data(void* instruction);
void qemu_plugin_register_vcpu_tb_exec_inline(void* block, int operation, void* counter, uint64_t step);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*translate)(uint64_t, void*));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*finish)(uint64_t, void*), void* path);
int qemu_plugin_version = 1;

static struct Block {
  struct Block* next;
  uint64_t count;
  size_t length;
  uint32_t code[];
}* blocks;

static void translate(uint64_t id, void* source) {
  (void)id;
  const size_t length = qemu_plugin_tb_n_insns(source);
  struct Block* block = calloc(1, sizeof *block + 4 * length);
  for (size_t i = 0; i < length; ++i)
    memcpy(block->code + i, qemu_plugin_insn_data(qemu_plugin_tb_get_insn(source, i)), 4);
  block->length = length;
  block->next = blocks;
  blocks = block;
  qemu_plugin_register_vcpu_tb_exec_inline(source, 0, &block->count, 1);
}

static void finish(uint64_t id, void* path) {
  (void)id;
  FILE* file = fopen(path, "w");
  for (const struct Block* block = blocks; block; block = block->next) {
    fprintf(file, "%lu", block->count);
    for (size_t i = 0; i < block->length; ++i) fprintf(file, " %08x", block->code[i]);
    fputc('\n', file);
  }
  fclose(file);
}

// Its one argument is out=PATH.
int qemu_plugin_install(uint64_t id, const void* info, int argc, char** argv) {
  (void)info;
  if (argc != 1) return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
  qemu_plugin_register_atexit_cb(id, finish, strdup(argv[0] + strlen("out=")));
  return 0;
}

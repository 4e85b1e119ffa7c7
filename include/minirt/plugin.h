/* Custom operators, as a table of C functions. plugin.hpp writes the table for a C++ class.
 *
 * An operator needs only these headers, and links to nothing: it reaches minirt through minirt_node::host.
 *
 * A later version of this interface only appends members to minirt_node, minirt_host, minirt_operator and
 * minirt_plugin, and reads no further in a table than its `abi_version` reaches. The other structs never change. So an
 * operator stays usable without being rebuilt. */
#ifndef MINIRT_PLUGIN_H
#define MINIRT_PLUGIN_H

#include "minirt/export.h"
#include "minirt/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this interface. minirt accepts operators of its own version and of all earlier ones. */
#define MINIRT_PLUGIN_ABI 1

/* Bytes, which are followed by a 0 that `size` does not count. */
typedef struct minirt_string {
  const char* data;
  size_t size;
} minirt_string;

typedef int32_t minirt_attribute_type;
enum { MINIRT_ATTRIBUTE_INT = 1, MINIRT_ATTRIBUTE_FLOAT = 2, MINIRT_ATTRIBUTE_STRING = 3, MINIRT_ATTRIBUTE_TENSOR = 4 };

/* `count` values of one type; the arrays of the other types are NULL. Integers are also given as floats. */
typedef struct minirt_attribute {
  const char* name;
  minirt_attribute_type type;
  int32_t is_list;
  size_t count;
  const int64_t* ints;
  const float* floats;
  const minirt_string* strings;
  const minirt_tensor* tensors;
} minirt_attribute;

typedef struct minirt_host minirt_host;

/* A node, as one step of an operator sees it. Nothing in it outlives that step. */
typedef struct minirt_node {
  const minirt_host* host;
  /* The model's version of the node's domain. */
  int32_t opset;

  /* One that the node omits has the rank MINIRT_RANK_OMITTED. The steps of minirt_operator say what is known when. */
  size_t input_count;
  const minirt_tensor* inputs;
  size_t output_count;
  const minirt_tensor* outputs;

  /* In create(). For a Plugin node they include the members of its `info`, where that is a JSON object. */
  size_t attribute_count;
  const minirt_attribute* attributes;
  /* In create(): a Plugin node's `info`, as it is. Empty for other nodes. */
  minirt_string info;

  /* From prepare() on: the threads that parallel_for() may use. */
  int32_t thread_count;
  /* In a run: what prepare() asked for, aligned to 64 bytes and not initialized. It is on the GPU in run_cuda(). */
  void* scratch;
  /* In run_cuda(): the cudaStream_t to launch on. */
  void* stream;
} minirt_node;

/* Handles the items [begin, end). `thread` is below minirt_node::thread_count. */
typedef void (*minirt_parallel_body)(void* context, int64_t begin, int64_t end, int32_t thread);

/* What an operator may ask of minirt. A result of 0 is success; any other means that the step has failed, with a
 * message. Setting an omitted output does nothing. */
struct minirt_host {
  /* Fails the step, whatever that returns. minirt copies the first message, and adds the node and the file. A
   * minirt_parallel_body may call it too. Always returns 1. */
  int (*fail)(minirt_node* node, const char* message);

  /* In infer_types(). */
  int (*set_output_type)(minirt_node* node, size_t output, minirt_dtype dtype);

  /* In infer_shapes(), where sizes may be MINIRT_OPEN_SIZE. */
  int (*set_output_shape)(minirt_node* node, size_t output, int32_t rank, const int64_t* shape);

  /* In prepare(). */
  int (*request_scratch)(minirt_node* node, size_t bytes);

  /* In run(): gives an output with an open size its shape and its memory, in minirt_node::outputs. For any other
   * output it only checks the shape. */
  int (*allocate_output)(minirt_node* node, size_t output, int32_t rank, const int64_t* shape);

  /* In run(): covers [0, count) with calls to `body` on the Session's threads, and waits for them. `cost` is the rough
   * time of one item in CPU cycles; little work stays on the calling thread. */
  int (*parallel_for)(minirt_node* node, int64_t count, double cost, minirt_parallel_body body, void* context);

  /* For messages: "float32". */
  const char* (*dtype_name)(minirt_dtype dtype);
};

/* Returns 0 for success. `state` is shared by all Sessions of the model, which may run at once. */
typedef int (*minirt_step)(const void* state, minirt_node* node);

/* Only `abi_version`, `name` and `run` must be set: zero is a default for every other member. */
typedef struct minirt_operator {
  /* MINIRT_PLUGIN_ABI. */
  uint32_t abi_version;

  /* It serves the nodes of this domain and type, and the Plugin nodes of this name. NULL or "" is ONNX's domain. */
  const char* domain;
  const char* name;
  /* The versions of the domain that it serves. A `last_opset` of 0 sets no limit. */
  int32_t first_opset;
  int32_t last_opset;

  /* The first `min_inputs` inputs and `min_outputs` outputs cannot be omitted. A maximum of 0 sets no limit. */
  int32_t min_inputs;
  int32_t max_inputs;
  int32_t min_outputs;
  int32_t max_outputs;

  /* Bit i says that infer_shapes() reads the elements of input i. These are in host memory even in run_cuda(), and
   * for each new value the nodes after it are bound again. */
  uint64_t value_inputs;

  /* For create(); without a create(), it is the state. */
  void* user_data;

  /* Reads the attributes. Of the inputs, only those that are constant in the model have a type, a shape and data. It
   * may be called several times for one node. */
  int (*create)(void* user_data, minirt_node* node, void** state);
  /* Follows each create() that succeeded. */
  void (*destroy)(void* state);

  /* Knows the inputs' types. An output whose type it does not set has the first input's. */
  minirt_step infer_types;
  /* Knows the inputs' shapes too, and the data of `value_inputs`. It must set the shape of every output. Without it,
   * every output has the first input's shape. */
  minirt_step infer_shapes;
  /* Knows the outputs too. It is called whenever the shapes change, to ask for scratch memory. */
  minirt_step prepare;

  /* Writes every element of every output. It is not called if all outputs are empty. */
  minirt_step run;
  /* The same with tensors on the GPU. It only launches work on the stream, which may be capturing a CUDA graph, so it
   * must neither wait nor allocate. Without it, or where a size is open, the node runs on the CPU. */
  minirt_step run_cuda;
} minirt_operator;

/* The operators of a shared library. */
typedef struct minirt_plugin {
  /* MINIRT_PLUGIN_ABI. */
  uint32_t abi_version;
  size_t operator_count;
  const minirt_operator* const* operators;
} minirt_plugin;

/* What a shared library of operators defines. `host_abi_version` is the newest version that the caller knows. The
 * result lives as long as the library is loaded. */
MINIRT_API const minirt_plugin* minirt_plugin_entry(uint32_t host_abi_version);

#ifdef __cplusplus
}
#endif

#endif

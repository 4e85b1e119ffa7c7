/* embed_c MODEL INPUT.npy...: runs a model, and prints its outputs. */
#include <minirt/minirt.h>
#include <stdio.h>
#include <stdlib.h>

/* Returns 0 for a type that this example does not print. */
static int read_element(const minirt_tensor* tensor, int64_t i, double* value) {
  /* clang-format off */
  switch (tensor->dtype) {
    case MINIRT_DTYPE_FLOAT32: *value = ((const float*)tensor->data)[i]; return 1;
    case MINIRT_DTYPE_FLOAT64: *value = ((const double*)tensor->data)[i]; return 1;
    case MINIRT_DTYPE_INT64: *value = (double)((const int64_t*)tensor->data)[i]; return 1;
    case MINIRT_DTYPE_INT32: *value = ((const int32_t*)tensor->data)[i]; return 1;
    case MINIRT_DTYPE_UINT8:
    case MINIRT_DTYPE_BOOL: *value = ((const uint8_t*)tensor->data)[i]; return 1;
    default: return 0;
  }
  /* clang-format on */
}

static void print(const char* name, const minirt_tensor* tensor) {
  const int64_t size = minirt_tensor_size(tensor);
  int64_t i = 0;
  printf("%s:", name);
  for (double value = 0; i < size && read_element(tensor, i, &value); ++i) printf(" %.7g", value);
  if (i < size) printf(" (%lld values of type %s)", (long long)size, minirt_dtype_name(tensor->dtype));
  printf("\n");
}

/* Feeds the files in order to the inputs that have no default. The session reads their elements in place, so `files`
 * keeps them. An application would describe its own buffers in a minirt_tensor instead. */
static minirt_error* feed(const minirt_model* model, minirt_session* session, int count, char** paths,
                          minirt_tensor_file** files) {
  minirt_error* error = NULL;
  size_t input = 0;
  for (int i = 0; i < count && !error; ++i, ++input) {
    while (input < minirt_model_input_count(model) && minirt_model_input(model, input)->has_default) ++input;
    error = minirt_tensor_file_read(paths[i], &files[i]);
    if (!error) error = minirt_session_set_input(session, input, minirt_tensor_file_tensor(files[i], 0));
  }
  return error;
}

int main(int argc, char** argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: embed_c MODEL INPUT.npy...\n");
    return 2;
  }
  const int file_count = argc - 2;
  minirt_tensor_file** files = (minirt_tensor_file**)calloc(file_count, sizeof(minirt_tensor_file*));
  if (!files) return 1;
  minirt_model* model = NULL;
  minirt_session* session = NULL;

  minirt_error* error = minirt_model_load(argv[1], NULL, &model);
  if (!error) error = minirt_session_create(model, NULL, &session);
  if (!error) error = feed(model, session, file_count, argv + 2, files);
  if (!error) error = minirt_session_run(session);
  for (size_t i = 0; !error && i < minirt_model_output_count(model); ++i) {
    minirt_tensor output;
    error = minirt_session_output(session, i, &output);
    if (!error) print(minirt_model_output(model, i)->name, &output);
  }

  const int status = error ? 1 : 0;
  if (error) fprintf(stderr, "error: %s\n", minirt_error_message(error));
  minirt_error_free(error);
  minirt_session_free(session);
  minirt_model_free(model);
  for (int i = 0; i < file_count; ++i) minirt_tensor_file_free(files[i]);
  free((void*)files);
  return status;
}

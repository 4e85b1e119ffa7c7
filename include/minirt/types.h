/* What the C API (minirt.h) and custom operators (plugin.h) have in common. */
#ifndef MINIRT_TYPES_H
#define MINIRT_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* An element type, numbered as in ONNX's TensorProto. */
typedef int32_t minirt_dtype;
enum {
  MINIRT_UNDEFINED = 0,
  MINIRT_FLOAT32 = 1,
  MINIRT_UINT8 = 2,
  MINIRT_INT8 = 3,
  MINIRT_UINT16 = 4,
  MINIRT_INT16 = 5,
  MINIRT_INT32 = 6,
  MINIRT_INT64 = 7,
  MINIRT_BOOL = 9,
  MINIRT_FLOAT16 = 10,
  MINIRT_FLOAT64 = 11,
  MINIRT_UINT32 = 12,
  MINIRT_UINT64 = 13,
  MINIRT_BFLOAT16 = 16
};

/* Where a tensor's elements are. */
typedef int32_t minirt_memory;
enum { MINIRT_MEMORY_HOST = 0, MINIRT_MEMORY_DEVICE = 1 };

/* Describes a dense array in row-major order. It owns nothing. */
typedef struct minirt_tensor {
  minirt_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  void* data;
  minirt_memory memory;
} minirt_tensor;

/* The number of elements. */
static inline int64_t minirt_tensor_size(const minirt_tensor* tensor) {
  uint64_t size = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) size *= (uint64_t)tensor->shape[axis];
  return (int64_t)size;
}

#endif

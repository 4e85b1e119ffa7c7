/* Which symbols the shared library exports. */
#ifndef MINIRT_EXPORT_H
#define MINIRT_EXPORT_H

/* Marks what is exported. Everything else is hidden. */
#define MINIRT_API __attribute__((visibility("default")))

/* For what would be exported unasked: a class nested in an exported one, and a variable template. */
#define MINIRT_HIDDEN __attribute__((visibility("hidden")))

#endif

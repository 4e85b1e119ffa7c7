/* The release that these headers belong to. minirt_version() and minirt::version() give that of the library.
 *
 * A program keeps compiling, and keeps running without being rebuilt, with every later release of the same major
 * version. Such a release may add functions, options and enumerators, so treat an unknown enumerator as "other". */
#ifndef MINIRT_VERSION_H
#define MINIRT_VERSION_H

#define MINIRT_VERSION_MAJOR 0
#define MINIRT_VERSION_MINOR 2
#define MINIRT_VERSION_PATCH 0

#endif

#include <nanobind/nanobind.h>

#include "parts/parts.h"

NB_MODULE(_compiled_module, module) { module.def("facts", &facts); }

#include <pybind11/pybind11.h>

#include "parts/parts.h"

PYBIND11_MODULE(_compiled_module, module) { module.def("facts", &facts); }

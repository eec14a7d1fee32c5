#include <Python.h>

#include "parts/parts.h"

static PyMethodDef methods[] = {
    {"facts", [](PyObject *, PyObject *) { return PyUnicode_FromString(facts()); }, METH_NOARGS},
    {},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_compiled_module", nullptr, -1, methods};

PyMODINIT_FUNC PyInit__compiled_module() { return PyModule_Create(&definition); }

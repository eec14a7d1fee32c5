#include <Python.h>

#include <cudnn_frontend.h>

namespace cudnn_frontend {
void *cudnn_dlhandle = nullptr;  // dynamic loading asks its user to define this
}

// The number of elements of a matrix, as the frontend's own tensor type counts them.
static PyObject *volume(PyObject *, PyObject *arguments) {
    long rows, columns;
    if (!PyArg_ParseTuple(arguments, "ll", &rows, &columns)) return nullptr;
    auto tensor = cudnn_frontend::graph::Tensor_attributes().set_dim({rows, columns});
    return PyLong_FromLong(tensor.get_volume());
}

static PyMethodDef methods[] = {{"volume", volume, METH_VARARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, methods};

PyMODINIT_FUNC PyInit__native() {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntMacro(module, CUDNN_FRONTEND_VERSION) < 0) Py_CLEAR(module);
    return module;
}

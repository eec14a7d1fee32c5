#include <Python.h>

#include <cudnn_frontend.h>

void *cudnn_frontend::cudnn_dlhandle = nullptr;  // dynamic loading asks its user to define this

// Python has loaded cuDNN by now, so its name gives the same library.
static PyObject *backend_version(PyObject *, PyObject *) {
    cudnn_frontend::cudnn_dlhandle = dlopen("libcudnn.so.9", RTLD_NOW);
    if (!cudnn_frontend::cudnn_dlhandle) return PyErr_Format(PyExc_OSError, "%s", dlerror());
    return PyLong_FromSize_t(cudnn_frontend::detail::get_backend_version());
}

// The number of elements of a matrix, as the frontend's own tensor type counts them.
static PyObject *volume(PyObject *, PyObject *arguments) {
    long rows, columns;
    if (!PyArg_ParseTuple(arguments, "ll", &rows, &columns)) return nullptr;
    auto tensor = cudnn_frontend::graph::Tensor_attributes().set_dim({rows, columns});
    return PyLong_FromLong(tensor.get_volume());
}

static PyMethodDef methods[] = {
    {"backend_version", backend_version, METH_NOARGS, nullptr},
    {"volume", volume, METH_VARARGS, nullptr},
    {},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, methods};

PyMODINIT_FUNC PyInit__native() {
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntMacro(module, CUDNN_FRONTEND_VERSION) < 0) Py_CLEAR(module);
    return module;
}

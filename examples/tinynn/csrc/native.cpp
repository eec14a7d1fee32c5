#include <pybind11/pybind11.h>

#include <cudnn_frontend_version.h>

PYBIND11_MODULE(_native, module) {
    module.attr("CUDNN_FRONTEND_VERSION") = CUDNN_FRONTEND_VERSION;
    module.attr("VERSION") = TINYNN_VERSION;
}

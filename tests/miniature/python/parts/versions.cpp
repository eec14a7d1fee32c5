#include <cudnn.h>
#include <dlpack/dlpack.h>
#include <nvrtc.h>
#include <nv/target>

#include "parts.h"

Versions versions() { return {CUDNN_VERSION, CUDART_VERSION, DLPACK_MAJOR_VERSION}; }

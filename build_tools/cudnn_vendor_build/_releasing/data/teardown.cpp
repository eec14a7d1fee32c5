// Does get_cuda_symbol() still work from the destructor of a static that is older than its own?
#include <dlfcn.h>

// The header under test leaves some of these to its includer.
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

// Every library is this program, so neither a driver nor a CUDA runtime is needed.
static void *open_self(const char *name, int flags) {
    return std::string(name) == "libcuda.so.1" ? dlopen(nullptr, flags) : nullptr;
}
#define dlopen open_self

#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
#include <cudnn.h>

#include "cudnn_frontend_shim.h"

void *cudnn_frontend::cudnn_dlhandle = nullptr;

static void look_up() {
    cudnn_frontend::detail::get_cuda_symbol(cudnn_frontend::detail::CudaLibrary::CUDA, "puts");
}

static struct Older {
    ~Older() {
        look_up();
        std::puts("teardown completed");
    }
} older;

int main() { look_up(); }

// Ships with the kernels, and is compiled into the module too.
#define SHARED 1

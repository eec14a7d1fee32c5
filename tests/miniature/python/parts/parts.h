// No include guard, like one header of the real bindings.
struct Versions {
    int cudnn, cuda, dlpack;
};

Versions versions();
const char *facts();

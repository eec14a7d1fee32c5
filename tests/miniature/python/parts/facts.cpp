#include <stdio.h>

#include "cudnn_frontend.h"
#include "parts.h"

const char *facts() {
#ifdef NDEBUG
    const char *release = "true";
#else
    const char *release = "false";
#endif
    static char text[4096];
    const Versions found = versions();
    snprintf(text, sizeof text,
             R"({"answer": %d, "cudnn": %d, "cuda": %d, "release": %s, "file": "%s"})",
             answer(), found.cudnn, found.cuda, release, __FILE__);
    return text;
}

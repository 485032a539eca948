// The header is C99, and the shared library links alone.

#include <stdio.h>
#include <string.h>
#include <vkiln.h>

int main(void) {
    VkilnCacheInfo info = {.size = sizeof info};
    VkilnCache* cache;
    if (vkiln_open(&info, &cache) != VKILN_ERROR_INVALID || cache != NULL) return 1;
    if (strcmp(vkiln_error_message(), "features is null") != 0) return 2;
    puts(vkiln_version());
    return 0;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/runtime_words.h"

#include <string.h>

#include "base/text.h"
#include "checks/scan/expanded.h"

const char *pg_find_call_in_text(const char *text)
{
    static const char *const runtimes[] = {"apptainer", "singularity"};
    static const char blanks[] = " \t" PG_BREAK;
    for (size_t i = 0; i < PG_COUNT(runtimes); i++) {
        for (const char *at = text; (at = strstr(at, runtimes[i]));) {
            const char *name = at;
            at += strlen(runtimes[i]);
            if (!strspn(at, blanks))
                continue;
            while (*(at += strspn(at, blanks)) == '-')
                at += strcspn(at, blanks);
            if (pg_is_one_of(at, strcspn(at, blanks), "exec run shell test instance"))
                return name;
        }
    }
    return NULL;
}

bool pg_image_is_path(const char *image)
{
    size_t length = strcspn(image, ":");
    return !strstr(image, "://") &&
           !(image[length] &&
             pg_is_one_of(image, length, "docker-archive docker-daemon oci oci-archive"));
}

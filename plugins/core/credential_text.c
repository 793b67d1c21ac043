/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/credential_text.h"

#include <string.h>

#include "base/text.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* A short start may be part of a file's name, so it needs more evidence. */
static const struct form {
    const char *start;
    const char *later;   /* must follow somewhere */
    size_t least_length; /* of the letters and digits from the start on */
} forms[] = {
    {"eyJ", ".eyJ", 0},          /* a JWT's header and claims */
    {"eyJhbGci", "", 0},         /* the usual header, whatever became of the rest */
    {"ZXlK", "", 32},            /* a JWT in base64 */
    {"-----BEGIN", "", 0},       /* PEM */
    {"PRIVATE KEY-----", "", 0}, /* PEM that has lost its first bytes */
    {"LS0tLS1CRUdJTi", "", 0},   /* PEM in base64 */
};

static const char *find_form(const char *text, const struct form *form)
{
    for (const char *at = text; (at = strstr(at, form->start)); at++)
        if (!form->least_length || strspn(at, ALPHANUMERIC) >= form->least_length)
            return strstr(at, form->later) ? at : NULL;
    return NULL;
}

const char *pg_credential_find(const char *text)
{
    const char *first = NULL;
    for (size_t i = 0; i < PG_COUNT(forms); i++) {
        const char *start = find_form(text, &forms[i]);
        if (start && (!first || start < first))
            first = start;
    }
    return first;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a plugin's file: nothing outside them is read. */
#include "cli/check/elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint32_t number;
    pg_elf_number((const char *)data, size, "plugin_version", &number);
    return 0;
}

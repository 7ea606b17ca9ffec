#pragma once

#include "io/config/settings.h"

// The usage if `topic` is NULL, or a table's keys, or for "reference" all of them in Markdown.
void mp_print_help(const char *topic, const mp_setting *where);

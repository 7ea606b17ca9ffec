#pragma once

#include "io/config/settings.h"

// Prints the keys of a stage or table; the usage for NULL; all keys in Markdown for "reference".
void mp_print_help(const char *topic, const mp_setting *where);

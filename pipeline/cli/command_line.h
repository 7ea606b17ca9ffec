// The command line, as words, overrides and options.
#pragma once

#include "io/config/settings.h"

typedef struct {
  const char **words, **overrides;
  int word_count, override_count;
  mp_setting options; // The others, by name without the dashes.
} mp_command_line;

// It borrows the arguments. Free it whether or not this fails.
void mp_command_line_parse(mp_command_line *line, int argc, char **argv);
void mp_command_line_free(mp_command_line *line);

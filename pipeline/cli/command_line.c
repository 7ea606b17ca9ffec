#include "pipeline/cli/command_line.h"

#include "kernels/base/host.h"
#include "pipeline/cli/generate_keys.h"
#include "pipeline/cli/process.h"

#include <stdlib.h>

static bool takes_value(const char *option) {
  for (const mp_key *key = mp_generate_keys; key->name; key++)
    if (strcmp(option, key->name) == 0)
      return key->type != MP_KEY_FLAG;
  return strcmp(option, "set") == 0 || strcmp(option, "ranks") == 0;
}

// Reads "--name", "--name=value" or "--name value". Returns how many more arguments it used.
static int parse_option(mp_command_line *line, const char *argument, const char *next) {
  const char *start = argument + strspn(argument, "-"), *equals = strchr(start, '=');
  MP_HOST_SCRATCH char *name = mp_format("%.*s", (int)strcspn(start, "="), start);
  const bool uses_next = !equals && takes_value(name);
  const char *value = equals ? equals + 1 : uses_next ? next : "true";
  if (!value) {
    mp_fail(MP_BAD_INPUT, "%s needs a value; see meshpipe --help", argument);
  } else if (strcmp(argument, "--quiet") == 0) {
    mp_process_be_quiet();
  } else if (strcmp(name, "set") == 0) {
    *MP_APPEND(line->overrides, line->override_count) = value;
  } else {
    mp_setting *option = mp_setting_find(&line->options, name);
    option = option ? option : mp_setting_add(&line->options, name, argument);
    option->kind = MP_SETTING_UNTYPED;
    free(option->text);
    option->text = mp_text_copy(value);
  }
  return uses_next;
}

void mp_command_line_parse(mp_command_line *line, int argc, char **argv) {
  *line = (mp_command_line){.options.origin = mp_text_copy("the command line")};
  bool options_ended = false;
  for (int at = 1; at < argc; at++) {
    if (options_ended || argv[at][0] != '-' || argv[at][1] == '\0')
      *MP_APPEND(line->words, line->word_count) = argv[at];
    else if (strcmp(argv[at], "--") == 0)
      options_ended = true;
    else
      at += parse_option(line, argv[at], argv[at + 1]);
  }
}

void mp_command_line_free(mp_command_line *line) {
  mp_setting_free(&line->options);
  free(line->words);
  free(line->overrides);
}

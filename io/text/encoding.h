// Names from formats that declare no encoding.
#pragma once

#include "io/text/cursor.h"

// As mp_cursor_rest, in UTF-8. A name that is not in UTF-8 already is taken for Latin-1.
char *mp_cursor_name(const mp_cursor *text);

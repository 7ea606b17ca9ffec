// Ending a run as bad input when a library crashes or loops on a damaged file.
#pragma once

// Serves as the hook watches_library.
void mp_watch_library(const char *path);

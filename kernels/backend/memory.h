// Arrays on the back end, and copies between them and the host.
#pragma once

#include "kernels/backend/backend.h"

MP_BEGIN_C

// An uninitialised array. NULL means failure: even an empty array has an address.
void *mp_alloc(int64_t count, size_t item_bytes);
void *mp_alloc_zeroed(int64_t count, size_t item_bytes);
#define MP_NEW(type, count) ((type *)mp_alloc(count, sizeof(type)))
#define MP_NEW_ZEROED(type, count) ((type *)mp_alloc_zeroed(count, sizeof(type)))

void mp_free(MP_TAKES const void *array);

// Frees a variable's array and sets it to NULL: MP_FREE now, MP_SCRATCH when it leaves scope.
void mp_free_variable(void *variable);
#define MP_FREE(variable) mp_free_variable(&(variable))
#define MP_SCRATCH __attribute__((cleanup(mp_free_variable)))

// Fails as out of memory, and estimates from the context's budget how many ranks would suffice.
void mp_fail_for_memory(double needed_bytes);

// Bytes in arrays: now, and the most at any time.
size_t mp_live_bytes(void);
size_t mp_peak_bytes(void);

// Starts the peak afresh, and hands the freed memory that the back end has kept to the system.
void mp_forget_peak(void);

void mp_fill(void *array, int byte, size_t bytes);
void mp_copy(void *to, const void *from, size_t bytes);

// When these return, `host` may be reused or read. After a failure, a download gives zeros.
void mp_upload(void *array, MP_HOST const void *host, size_t bytes);
void mp_download(MP_HOST void *host, const void *array, size_t bytes);
void *mp_alloc_from_host(MP_HOST const void *host, int64_t count, size_t item_bytes);

// The same two for a caller's array, which with a GPU may be in device memory.
void mp_copy_in(void *array, const void *callers, size_t bytes);
void mp_copy_out(void *callers, const void *array, size_t bytes);

void *mp_duplicate(const void *array, int64_t count, size_t item_bytes);
// A new array: `head`, then `tail`.
void *mp_join(const void *head, int64_t head_count, const void *tail, int64_t tail_count,
              size_t item_bytes);

// Memory that both kernels and MPI reach. With a GPU it is the host's, unless it `stays_on_gpu`.
void *mp_comm_buffer_alloc(size_t bytes, bool stays_on_gpu);
void mp_comm_buffer_free(MP_TAKES void *comm_buffer);

// Streams pass an array through small host windows, so that the host never holds a copy of it
// and file access overlaps the transfer. The callback fills or uses rows [first, first + rows).
enum { MP_STREAM_WINDOW_BYTES = 16 << 20 }; // No row may be longer.
typedef void mp_window_callback(void *context, int64_t first, int64_t rows, MP_HOST void *window);
int64_t mp_stream_windows(int64_t rows, size_t row_bytes);
void mp_stream_in(void *array, int64_t rows, size_t row_bytes, mp_window_callback *fill,
                  void *context);
void mp_stream_out(const void *array, int64_t rows, size_t row_bytes, mp_window_callback *use,
                   void *context);

MP_END_C

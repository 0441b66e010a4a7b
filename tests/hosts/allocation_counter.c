/* Linked into a host in any language, it counts every allocation of the process. */
#include <stddef.h>

static volatile size_t allocation_count;
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
void *malloc(size_t size) { return allocation_count++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocation_count++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocation_count++, __libc_realloc(old, size); }
int posix_memalign(void **pointer, size_t alignment, size_t size) {
  return allocation_count++, *pointer = __libc_memalign(alignment, size), *pointer == NULL;
}

size_t get_allocation_count(void) { return allocation_count; }

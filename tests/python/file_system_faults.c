/* Preloaded into a command, to make its file system fail as a cluster's does. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Fails with the error number in the environment variable `name`, if that is set. */
static int inject_error(const char *name) {
  const char *value = getenv(name);
  if (value) {
    errno = atoi(value);
  }
  return value != NULL;
}

int flock(int descriptor, int operation) {
  return inject_error("FLOCK_ERRNO") ? -1 : (int)syscall(SYS_flock, descriptor, operation);
}

int fsync(int descriptor) {
  struct stat status;
  const int is_directory = fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
  return is_directory && inject_error("DIRECTORY_SYNC_ERRNO") ? -1 : (int)syscall(SYS_fsync, descriptor);
}

// Preloaded, this kills a process group at call number KILL_AT of those that change files, counted from the first file
// that is opened for writing below KILL_BELOW. A `write` is cut off half way.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int calls;
static pid_t group; // Zero until the count starts.

static int due(void) { return group && ++calls == atoi(getenv("KILL_AT")); }

static void step(void) {
  if (due())
    kill(-group, SIGKILL);
}

int open(const char *path, int flags, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? __builtin_va_arg(rest, mode_t) : 0;
  __builtin_va_end(rest);
  const char *below = getenv("KILL_BELOW");
  if ((flags & O_ACCMODE) != O_RDONLY && !strncmp(path, below, strlen(below))) {
    group = getpgrp();
    step();
  }
  return REAL(open)(path, flags, mode);
}

ssize_t write(int file, const void *bytes, size_t count) {
  if (!due())
    return REAL(write)(file, bytes, count);
  ssize_t written = REAL(write)(file, bytes, count / 2);
  kill(-group, SIGKILL);
  return written;
}

int fchmod(int file, mode_t mode) { return step(), REAL(fchmod)(file, mode); }
int fsync(int file) { return step(), REAL(fsync)(file); }
int rename(const char *from, const char *to) { return step(), REAL(rename)(from, to); }
int remove(const char *path) { return step(), REAL(remove)(path); }

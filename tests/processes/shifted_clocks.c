/* Preloaded into real processes, to move their clocks as a suspend or `date --set` does.
 *
 * The file named by SHIFTED_CLOCKS holds two 64-bit numbers of seconds, which the test may change
 * at any time. The first is added to CLOCK_BOOTTIME, and the second to the wall clock. As in a real
 * suspend, CLOCK_MONOTONIC and the timeouts of poll and epoll do not move.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *shifts;

__attribute__((constructor)) static void map_shifts(void) {
    const char *path = getenv("SHIFTED_CLOCKS");
    int fd = path ? open(path, O_RDONLY) : -1;
    if (fd < 0) abort();
    shifts = mmap(NULL, 2 * sizeof *shifts, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    if (!failed && shifts && clock == CLOCK_BOOTTIME) now->tv_sec += shifts[0];
    if (!failed && shifts && clock == CLOCK_REALTIME) now->tv_sec += shifts[1];
    return failed;
}

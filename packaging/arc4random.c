/* The tarball's expat salts its hash tables with this function, which glibc has only from 2.36 on. */
#include <stdlib.h>
#include <unistd.h>

/* expat asks for a few bytes, and getentropy gives up to 256. glibc's function also aborts if the kernel has none. */
void arc4random_buf(void *buffer, size_t size) {
    if (getentropy(buffer, size)) abort();
}

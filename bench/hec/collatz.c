#include <stdint.h>
#include <stdio.h>

static volatile uint64_t limit = 1000000;

int main(void) {
    uint64_t end = limit, steps = 0;
    for (uint64_t start = 1; start != end; start++) {
        for (uint64_t n = start; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n >> 1;
    }
    printf("%llu\n", (unsigned long long)steps);
    return 0;
}

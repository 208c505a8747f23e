#include <stdint.h>
#include <stdio.h>

static volatile int64_t size = 8000;
static int64_t best[8000];

static int64_t least(int64_t x, int64_t y) {
    return x < y ? x : y;
}

int main(void) {
    int64_t rows = size;
    uint64_t state = 1;
    for (int round = 3; round; round--) {
        for (int64_t width = rows - 1; width; width--) {
            for (int64_t i = 0; i < width; i++) {
                state = state * 6364136223846793005u + 1442695040888963407u;
                best[i] = least(best[i], best[i + 1]) + (int64_t)(state & 0xFF000000);
            }
        }
    }
    printf("%lld\n", (long long)best[0]);
    return 0;
}

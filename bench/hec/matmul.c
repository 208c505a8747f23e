#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static volatile int64_t size = 560;

int main(void) {
    int64_t n = size;
    double *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b), total = 0;
    for (int64_t i = 0; i != n * n; i++) {
        a[i] = (double)(i % 7);
        b[i] = (double)(i % 5);
    }
    for (int64_t row = 0; row != n; row++) {
        for (int64_t column = 0; column != n; column++) {
            double sum = 0;
            for (int64_t k = 0; k != n; k++) sum += a[row * n + k] * b[k * n + column];
            total += sum;
        }
    }
    printf("%lld\n", (long long)total);
    return 0;
}

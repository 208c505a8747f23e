#include <stdint.h>
#include <stdio.h>

enum { N = 12 };
static int8_t columns[N], rising[2 * N], falling[2 * N];
static uint64_t solutions;

static void place(int64_t row) {
    if (row == N) {
        solutions++;
        return;
    }
    for (int64_t column = 0; column != N; column++) {
        if (columns[column] || rising[column + row] || falling[N + column - row]) continue;
        columns[column] = rising[column + row] = falling[N + column - row] = 1;
        place(row + 1);
        columns[column] = rising[column + row] = falling[N + column - row] = 0;
    }
}

int main(void) {
    place(0);
    printf("%llu\n", (unsigned long long)solutions);
    return 0;
}

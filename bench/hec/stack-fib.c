#include <stdint.h>
#include <stdio.h>

static volatile uint64_t input = 37;

/* The attribute keeps both calls real, as they are in stack-fib.asm. */
__attribute__((noinline, optimize("no-optimize-sibling-calls")))
static uint64_t fib(uint64_t n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

int main(void) {
    printf("%llu\n", (unsigned long long)fib(input));
    return 0;
}

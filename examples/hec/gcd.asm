# tercet run examples/hec/gcd.asm
#
# Euclid's algorithm in the stack group. The comments show the stack, with its top on the right.
.PB main
    S_PUSH 1071
    S_PUSH 462
    S_CALL gcd              # 21
    S_CALL println
    HALT
.PE

.PB gcd
.PA a 24
.PA b 16                    # the last argument is always at 16
.PL again
    S_GET b
    S_JZ done
    S_GET a
    S_GET b                 # a b
    S_DIV                   # quotient remainder
    S_GET b
    S_SET a
    S_SET b                 # quotient
    S_DROP
    S_JMP again
.PL done
    S_GET a
    S_RET 2                 # replaces the two arguments with the result
.PE

# Interrupts take registers, and POPQ leads there.
.PB println
.PA number 16
    S_GET number
    POPQ $R2
    LBI $R3,0
    LBI $R1,20
    INT 0
    LBI $R2,10
    LBI $R1,16
    INT 0
    S_PUSH 0
    S_RET 1
.PE

# tercet run examples/hec/factorial.asm
#
# Recursion with frames. There is no call instruction: a caller pushes the argument and a return address,
# and jumps. While `factorial` runs, its frame is
#
#     $FP+16   n
#     $FP+8    the return address
#     $FP      the caller's $FP
.PB main
    LBI $R2,20
    PUSHQ $R2
    LAD $R9,show
    PUSHQ $R9
    LAD $R9,factorial
    JMP $R9
.PL show
    LBI $R3,0               # signed
    LBI $R1,20              # print $R2 in decimal
    INT 0
    LBI $R2,10
    LBI $R1,16              # print $R2 as a character
    INT 0
    HALT
.PE

# Leaves n! in $R2.
.PB factorial
.PA n 16
    PUSHQ $FP
    MOV $FP,$SP

    LAI $R5,$FP,n           # the address of n
    LQ $R5,$R5              # its value
    LBI $R2,1
    LBI $R6,0
    LAD $R9,leave
    JE $R5,$R6,$R9          # 0! is 1

    SUB $R5,$R5,$R2
    PUSHQ $R5
    LAD $R9,multiply
    PUSHQ $R9
    LAD $R9,factorial
    JMP $R9
.PL multiply
    LAI $R5,$FP,n
    LQ $R5,$R5
    MULT $R2,$R2,$R5

.PL leave
    MOV $SP,$FP             # drops whatever this call pushed
    POPQ $FP
    POPQ $R9
    JMP $R9
.PE

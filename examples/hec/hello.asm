# tercet run examples/hec/hello.asm
#
# The text holds only instructions, so a string is built at run time. The stack grows downwards: push the
# closing 0 first and the characters backwards, and $SP points at the string.
.PB main
    LBI $R2,0
    PUSHB $R2
    LBI $R2,10              # a newline
    PUSHB $R2
    LBI $R2,'o'
    PUSHB $R2
    LBI $R2,'l'
    PUSHB $R2
    PUSHB $R2
    LBI $R2,'e'
    PUSHB $R2
    LBI $R2,'H'
    PUSHB $R2

    MOV $R2,$SP
    LBI $R1,18              # function 18 of interrupt 0 prints the string at $R2
    INT 0
    HALT
.PE

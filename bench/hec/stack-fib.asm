# Recursive Fibonacci in the stack group alone.
.PB main
    S_PUSH 37
    S_CALL fib
    POPQ $R2
    LBI $R3,0
    LBI $R1,20
    INT 0
    LBI $R2,10
    LBI $R1,16
    INT 0
    HALT
.PE
.PB fib
.PA n 16
    S_GET n
    S_PUSH 2
    S_LT
    S_JZ recurse
    S_GET n
    S_RET 1
.PL recurse
    S_GET n
    S_PUSH 1
    S_SUB
    S_CALL fib
    S_GET n
    S_PUSH 2
    S_SUB
    S_CALL fib
    S_ADD
    S_RET 1
.PE

# Counts the ways to place 12 queens, by recursion with frames and with globals for the lines in use.
.GQ solutions
.GB columns 12
.GB rising 24
.GB falling 24
.PB main
    LAI $SP,$TOP,falling
    LBI $R20,1
    LBI $R21,12
    LBI $R22,8
    LBI $R23,0
    PUSHQ $R23
    LAD $R9,finish
    PUSHQ $R9
    LAD $R9,place
    JMP $R9
.PL finish
    LAI $R2,$TOP,solutions
    LQ $R2,$R2
    LBI $R3,0
    LBI $R1,20
    INT 0
    LBI $R2,10
    LBI $R1,16
    INT 0
    HALT
.PE
.PB place
.PA row 16
    # The caller pushes the row, then the return address. $R4 to $R7 are saved.
    PUSHQ $FP
    MOV $FP,$SP
    PUSHQ $R4
    PUSHQ $R5
    PUSHQ $R6
    PUSHQ $R7
    LBI $R4,0
    LAI $R8,$FP,row
    LQ $R8,$R8
    LAD $R9,try
    JNE $R8,$R21,$R9
    LAI $R5,$TOP,solutions
    LQ $R6,$R5
    ADD $R6,$R6,$R20
    SQ $R6,$R5
    LAD $R9,leave
    JMP $R9
.PL try
    LAI $R8,$FP,row
    LQ $R8,$R8
    LAD $R9,next
    LAI $R5,$TOP,columns
    ADD $R5,$R5,$R4
    LB $R10,$R5
    JNE $R10,$R23,$R9
    LAI $R6,$TOP,rising
    ADD $R6,$R6,$R4
    ADD $R6,$R6,$R8
    LB $R10,$R6
    JNE $R10,$R23,$R9
    LAI $R7,$TOP,falling
    ADD $R7,$R7,$R21
    ADD $R7,$R7,$R4
    SUB $R7,$R7,$R8
    LB $R10,$R7
    JNE $R10,$R23,$R9
    SB $R20,$R5
    SB $R20,$R6
    SB $R20,$R7
    ADD $R8,$R8,$R20
    PUSHQ $R8
    LAD $R9,back
    PUSHQ $R9
    LAD $R9,place
    JMP $R9
.PL back
    ADD $SP,$SP,$R22
    SB $R23,$R5
    SB $R23,$R6
    SB $R23,$R7
.PL next
    ADD $R4,$R4,$R20
    LAD $R9,try
    JNE $R4,$R21,$R9
.PL leave
    POPQ $R7
    POPQ $R6
    POPQ $R5
    POPQ $R4
    POPQ $FP
    POPQ $R9
    JMP $R9
.PE

# The Collatz steps of every number below a million, added up. Its branch cannot be predicted.
.PB main
    LBI $R20,1
    LBI $R21,3
    LBI $R23,0
    LDI $R10,1000000
    LBI $R4,1
    LBI $R2,0
.PL number
    MOV $R5,$R4
.PL step
    LAD $R9,reached_one
    JE $R5,$R20,$R9
    ADD $R2,$R2,$R20
    AND $R6,$R5,$R20
    LAD $R9,odd
    JNE $R6,$R23,$R9
    SRL $R5,$R5,$R20
    LAD $R9,step
    JMP $R9
.PL odd
    MULT $R5,$R5,$R21
    ADD $R5,$R5,$R20
    LAD $R9,step
    JMP $R9
.PL reached_one
    ADD $R4,$R4,$R20
    LAD $R9,number
    JNE $R4,$R10,$R9
    LBI $R3,0
    LBI $R1,20
    INT 0
    LBI $R2,10
    LBI $R1,16
    INT 0
    HALT
.PE

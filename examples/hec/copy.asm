# tercet run --allow-read . --allow-write . examples/hec/copy.asm -- FROM TO
#
# Copies a file, and prints how many bytes it had, or a question mark if something failed.
.GB from 257
.GB to 257
.GB buffer 4096

.PB main
    LAI $SP,$TOP,buffer     # move the stack below the last global
    LAD $R24,failed         # $R23 stays 0

    LBI $R1,1               # interrupt 5, function 1: copy argument $R2 to $R3
    LBI $R2,0
    LAI $R3,$TOP,from
    INT 5
    LBI $R2,1
    LAI $R3,$TOP,to
    INT 5
    JNE $R4,$R23,$R24

    LBI $R1,0               # open
    LAI $R2,$TOP,from
    LBI $R3,0               # to read
    INT 0
    JE $R4,$R23,$R24
    MOV $R10,$R4
    LAI $R2,$TOP,to
    LBI $R3,1               # to write
    INT 0
    JE $R4,$R23,$R24
    MOV $R11,$R4

    LAI $R4,$TOP,buffer
    LAD $R9,piece
.PL piece
    LBI $R1,11              # read: $R5 is the bytes moved, $R6 the status
    MOV $R2,$R10
    LWI $R3,4096
    INT 0
    JNE $R6,$R23,$R24
    LBI $R1,12              # write as many
    MOV $R2,$R11
    MOV $R3,$R5
    INT 0
    JNE $R6,$R23,$R24
    ADD $R12,$R12,$R5
    JNE $R5,$R23,$R9

    MOV $R2,$R12
    LBI $R3,0
    LBI $R1,20
    INT 0
    LAD $R9,finish
    JMP $R9
.PL failed
    LBI $R2,'?'
    LBI $R1,16
    INT 0
.PL finish
    LBI $R2,10
    LBI $R1,16
    INT 0
    HALT                    # closes both files
.PE

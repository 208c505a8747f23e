# args: -h=64
# The cheapest path down a triangle of pseudo-random costs, in the stack group: locals, an array, a call.
.PB main
    S_PUSH 8000
    PUSHQ $HS
    S_CALL cheapest
    POPQ $R2
    LBI $R3,0
    LBI $R1,20
    INT 0
    LBI $R2,10
    LBI $R1,16
    INT 0
    HALT
.PE
.PB cheapest
.PA rows 24
.PA best 16
.PV state -8
.PV round -16
.PV width -24
.PV i -32
.PV cell -40
    S_PUSH 1
    S_PUSH 3
    S_PUSH 0
    S_PUSH 0
    S_PUSH 0
.PL next_round
    S_GET rows
    S_SET width
.PL next_row
    S_GET width
    S_PUSH 1
    S_SUB
    S_SET width
    S_PUSH 0
    S_SET i
.PL next_cell
    S_GET i
    S_GET width
    S_LT
    S_JZ row_done
    S_GET state
    S_PUSH 6364136223846793005
    S_MULT
    S_PUSH 1442695040888963407
    S_ADD
    S_SET state
    S_GET i
    S_PUSH 8
    S_MULT
    S_GET best
    S_ADD
    S_SET cell
    S_GET cell
    S_LOAD 8
    S_GET cell
    S_PUSH 8
    S_ADD
    S_LOAD 8
    S_CALL least
    S_GET state
    S_PUSH 0xFF000000
    S_AND
    S_ADD
    S_GET cell
    S_STORE 8
    S_GET i
    S_PUSH 1
    S_ADD
    S_SET i
    S_JMP next_cell
.PL row_done
    S_GET width
    S_JZ round_done
    S_JMP next_row
.PL round_done
    S_GET round
    S_PUSH 1
    S_SUB
    S_DUP
    S_SET round
    S_JZ done
    S_JMP next_round
.PL done
    S_GET best
    S_LOAD 8
    S_RET 2
.PE
.PB least
.PA x 24
.PA y 16
    S_GET x
    S_GET y
    S_LT
    S_JZ second
    S_GET x
    S_RET 2
.PL second
    S_GET y
    S_RET 2
.PE

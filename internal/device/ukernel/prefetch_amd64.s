#include "textflag.h"

// func prefetchRows(first *float32, strideBytes, rows, rowBytes int)
TEXT ·prefetchRows(SB), NOSPLIT, $0-32
	MOVQ first+0(FP), SI
	MOVQ strideBytes+8(FP), DX
	MOVQ rows+16(FP), CX
	MOVQ rowBytes+24(FP), BX

row:
	XORL AX, AX

line:
	PREFETCHT1 (SI)(AX*1)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JLT        line
	ADDQ       DX, SI
	DECQ       CX
	JGT        row
	RET

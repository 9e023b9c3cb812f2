#include "textflag.h"

// Draft 0.7.1 reserves the bits that ask for agnostic tails and masks, so it sets vill, the sign bit of vtype.

// func probeVectorBits() int
TEXT ·probeVectorBits(SB), NOSPLIT, $0-8
	VSETVLI X0, E8, M1, TA, MA, X10
	CSRRS X0, VTYPE, X11
	BGEZ X11, 2(PC)
	MOV $0, X10
	SLL $3, X10
	MOV X10, ret+0(FP)
	RET

#include "go_asm.h"
#include "textflag.h"

#define UCONTEXT_PC 176

// record is a signal handler. It notes the address that was interrupted, and goes on to Go's handler.
TEXT record<>(SB), NOSPLIT|NOFRAME, $0
	MOV $·recorded(SB), X5
	MOV $1, X6
	AMOADDD X6, (X5), X6
	MOV $const_capacity, X7
	BGEU X6, X7, forward
	SLL $3, X6
	MOV $·addresses(SB), X5
	ADD X6, X5
	MOV UCONTEXT_PC(X12), X6
	MOV X6, (X5)

forward:
	MOV ·goHandler(SB), X6
	JMP (X6)

// func recordingHandler() uintptr
TEXT ·recordingHandler(SB), NOSPLIT, $0-8
	MOV $record<>(SB), X10
	MOV X10, ret+0(FP)
	RET

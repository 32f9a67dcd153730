#include "textflag.h"

// FILL puts one byte in every lane of a register.
#define FILL(value, into) \
	MOVQ       $(value*0x0101010101010101), CX \
	MOVQ       CX, into                        \
	PUNPCKLQDQ into, into

// CONTROLS adds to BX a bit for each control character in the 16 bytes at offset.
// Tab and newline are among the bytes below a space, so each XOR takes one out.
#define CONTROLS(offset) \
	MOVOU    offset(SI)(AX*1), X0 \
	MOVO     X0, X1               \
	PMINUB   X4, X1               \
	PCMPEQB  X0, X1               \
	MOVO     X0, X2               \
	PCMPEQB  X5, X2               \
	PXOR     X2, X1               \
	MOVO     X0, X2               \
	PCMPEQB  X6, X2               \
	PXOR     X2, X1               \
	PCMPEQB  X7, X0               \
	POR      X0, X1               \
	PMOVMSKB X1, CX               \
	SHLQ     $offset, CX          \
	ORQ      CX, BX

// func nextControls(b []byte) (at int, found uint64)
TEXT ·nextControls(SB), NOSPLIT, $0-40
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), DX
	SUBQ $64, DX // stride
	XORQ AX, AX
	XORQ BX, BX
	FILL(0x1f, X4)
	FILL(0x09, X5)
	FILL(0x0a, X6)
	FILL(0x7f, X7)

loop:
	CMPQ AX, DX
	JGT  done
	CONTROLS(0)
	CONTROLS(16)
	CONTROLS(32)
	CONTROLS(48)
	JNZ  done
	ADDQ $64, AX
	JMP  loop

done:
	MOVQ AX, at+24(FP)
	MOVQ BX, found+32(FP)
	RET

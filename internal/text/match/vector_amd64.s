#include "textflag.h"

// BUCKETS gives each byte of out the buckets that allow, by both of its halves,
// the byte that stands offset further on in the text.
#define BUCKETS(offset, low, high, out) \
	VMOVDQU offset(SI)(AX*1), out \
	VPSRLW  $4, out, Y2           \
	VPAND   Y7, out, out          \
	VPAND   Y7, Y2, Y2            \
	VPSHUFB out, low, out         \
	VPSHUFB Y2, high, Y2          \
	VPAND   Y2, out, out

// func skipVectors(filter *nibbles, b []byte) int
TEXT ·skipVectors(SB), NOSPLIT, $0-40
	MOVQ filter+0(FP), DI
	MOVQ b_base+8(FP), SI
	MOVQ b_len+16(FP), DX
	SUBQ $35, DX // vectorReach
	XORQ AX, AX

	MOVL           $0x0f, CX
	VMOVD          CX, X7
	VPBROADCASTB   X7, Y7
	VPXOR          Y6, Y6, Y6
	VBROADCASTI128 0(DI), Y8
	VBROADCASTI128 16(DI), Y9
	VBROADCASTI128 32(DI), Y10
	VBROADCASTI128 48(DI), Y11
	VBROADCASTI128 64(DI), Y12
	VBROADCASTI128 80(DI), Y13
	VBROADCASTI128 96(DI), Y14
	VBROADCASTI128 112(DI), Y5

loop:
	CMPQ AX, DX
	JGT  done
	BUCKETS(0, Y8, Y9, Y0)
	BUCKETS(1, Y10, Y11, Y1)
	VPAND Y1, Y0, Y0
	BUCKETS(2, Y12, Y13, Y1)
	VPAND Y1, Y0, Y0
	BUCKETS(3, Y14, Y5, Y1)
	VPAND Y1, Y0, Y0

	VPCMPEQB  Y6, Y0, Y0
	VPMOVMSKB Y0, CX
	XORL      $-1, CX
	JNZ       found
	ADDQ      $32, AX
	JMP       loop

found:
	BSFL CX, CX
	ADDQ CX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET

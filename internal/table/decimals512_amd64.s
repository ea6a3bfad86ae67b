//go:build !purego

#include "textflag.h"

// The numbers 0 to 63.
DATA places<>+0(SB)/8, $0x0706050403020100
DATA places<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA places<>+16(SB)/8, $0x1716151413121110
DATA places<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA places<>+32(SB)/8, $0x2726252423222120
DATA places<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA places<>+48(SB)/8, $0x3736353433323130
DATA places<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL places<>(SB), RODATA|NOPTR, $64

#define BYTES(value, Z) \
	MOVL $value, AX; \
	VPBROADCASTB AX, Z

#define WORDS(value, Z) \
	MOVQ $value, AX; \
	VPBROADCASTQ AX, Z

// EIGHT_DIGITS sets each word of OUT to the number that eight digits of a cell spell, and moves Z3 on to the eight before them.
#define EIGHT_DIGITS(OUT) \
	VPCMPB     $5, Z2, Z3, K2; \
	VPERMB.Z   Z0, Z3, K2, OUT; \
	VPSUBB     Z23, Z3, Z3; \
	VPMADDUBSW Z24, OUT, OUT; \
	VPMADDWD   Z25, OUT, OUT; \
	VPSRLQ     $32, OUT, Z7; \
	VPMULUDQ   Z26, OUT, OUT; \
	VPADDQ     Z7, OUT, OUT

// func decimalsAVX512(text []byte, at, end int, separator byte, slots []int, values []float64) (count, next int)
//
// It reads up to eight cells from each 64 bytes, a cell to a word, and stops before any such group that has an unusual one.
TEXT ·decimalsAVX512(SB), NOSPLIT, $0-112
	MOVQ text_base+0(FP), SI
	MOVQ SI, R13
	ADDQ at+24(FP), SI       // The first cell of the group.
	ADDQ end+32(FP), R13
	INCQ R13                 // Past the line feed.
	XORL DI, DI              // The cells done.
	VPBROADCASTB separator+40(FP), Z16
	BYTES(0x0a, Z17)         // A line feed, and ten.
	BYTES(0x2e, Z18)         // A point.
	BYTES(0x2d, Z19)         // A minus.
	BYTES(0x30, Z20)         // A zero.
	VMOVDQU8 places<>(SB), Z21
	BYTES(8, Z23)
	WORDS(0x010a010a010a010a, Z24) // The weights that join digits in twos,
	WORDS(0x0001006400010064, Z25) // in fours,
	WORDS(10000, Z26)              // in eights,
	WORDS(100000000, Z27)          // and further.
	BYTES(7, Z0)
	VPSRLW  $3, Z21, Z22
	VPANDQ  Z0, Z22, Z22     // Each byte's word.
	VPANDQ  Z0, Z21, Z28
	VPSUBB  Z23, Z28, Z28    // Each byte's place, counted back from its word's end.
	VPBROADCASTQ values_len+80(FP), Z29
	WORDS(0x8000000000000000, Z30)
	WORDS(900, Z31)
	VMOVUPD ·exactPowers+0(SB), Z10    // Z10 to Z12 hold the powers of ten,
	VMOVUPD ·exactPowers+64(SB), Z11
	VMOVUPD ·exactPowers+120(SB), Z12
	VALIGNQ $1, Z12, Z12, Z12
	WORDS(16, Z13)                     // and this bit of an exponent picks the last.
	VPMOVZXBQ X21, Z14                 // The numbers 0 to 7.

group:
	// K1 has the slots that follow, up to the first that takes no number.
	MOVQ    slots_len+56(FP), CX
	SUBQ    DI, CX
	JLE     done
	MOVQ    $8, AX
	CMPQ    CX, AX
	CMOVQGT AX, CX
	MOVL    $0xff, AX
	BZHIL   CX, AX, AX
	KMOVW   AX, K1
	MOVQ    slots_base+48(FP), AX
	VMOVDQU64.Z (AX)(DI*8), K1, Z15
	VPCMPUQ $1, Z29, Z15, K1, K1
	KMOVW   K1, R12
	LEAQ    1(R12), AX
	ANDNQ   R12, AX, R12

	// R8 has the ends of those cells that lie within the line and these bytes, and R14 their bytes.
	MOVQ    R13, CX
	SUBQ    SI, CX
	JLE     done
	MOVQ    $64, AX
	CMPQ    CX, AX
	CMOVQGT AX, CX
	MOVQ    $-1, AX
	BZHIQ   CX, AX, AX
	KMOVQ   AX, K2
	VMOVDQU8.Z (SI), K2, Z0
	VPCMPEQB Z0, Z16, K2
	VPCMPEQB Z0, Z17, K3
	KORQ    K2, K3, K2
	KMOVQ   K2, R8
	PDEPQ   R8, R12, R8
	BSRQ    R8, CX
	JEQ     done
	INCQ    CX
	MOVQ    $-1, R14
	BZHIQ   CX, R14, R14

	// R9 has the digits, R10 the points, R11 the minuses and R12 the starts.
	VPCMPEQB Z0, Z18, K2
	VPCMPEQB Z0, Z19, K3
	VPSUBB   Z20, Z0, Z0
	VPCMPUB  $1, Z17, Z0, K4
	KMOVQ    K4, R9
	KMOVQ    K2, R10
	KMOVQ    K3, R11
	ANDQ     R14, R9
	ANDQ     R14, R10
	LEAQ     1(R8)(R8*1), R12
	ANDQ     R14, R12
	ANDQ     R12, R11

	// There is nothing else, a minus only starts a cell, a digit ends one, and the digits after a point run to its end.
	XORQ  R8, R14
	XORQ  R9, R14
	XORQ  R10, R14
	XORQ  R11, R14
	LEAQ  (R9)(R9*1), AX
	ANDNQ R8, AX, AX
	ORQ   AX, R14
	ADDQ  R10, R10
	LEAQ  (R9)(R10*1), BX
	ANDNQ BX, R9, BX
	ANDNQ BX, R8, AX
	ORQ   AX, R14
	JNE   done

	// Z0 keeps only digits and ends. In it, Z1 has each cell's end, Z2 its start and Z8 its first decimal, or else its end.
	XORQ  R8, BX
	ORQ   BX, R10
	ORQ   R8, R9
	KMOVQ R9, K2
	VPCOMPRESSB.Z Z0, K2, Z0
	PEXTQ R9, R8, AX
	KMOVQ AX, K2
	LEAQ  1(AX)(AX*1), AX
	KMOVQ AX, K3
	PEXTQ R9, R10, AX
	KMOVQ AX, K4
	VPCOMPRESSB.Z Z21, K2, Z1
	VPCOMPRESSB.Z Z21, K3, Z2
	VPCOMPRESSB.Z Z21, K4, Z8
	VPSUBB    X8, X1, X8
	VPMOVZXBQ X8, Z8
	VPERMB    Z1, Z22, Z3
	VPERMB    Z2, Z22, Z2
	VPADDB    Z28, Z3, Z3

	// K1 has the cells, and K5 the negative ones.
	PEXTQ R8, R8, DX
	KMOVW DX, K1
	PEXTQ R12, R11, AX
	KMOVW AX, K5

	// Z4 is the whole number that the digits spell, which must be under 2⁶³.
	EIGHT_DIGITS(Z4)
	EIGHT_DIGITS(Z5)
	VPCMPB   $5, Z2, Z3, K2
	KORTESTQ K2, K2
	JEQ      joined
	EIGHT_DIGITS(Z6)
	VPCMPB   $5, Z2, Z3, K2
	VPCMPUQ  $5, Z31, Z6, K3
	WORDS(22, Z7)
	VPCMPUQ  $6, Z7, Z8, K4
	KORQ     K3, K4, K3
	KORTESTQ K2, K3
	JNE      done
	VPMULUDQ Z27, Z6, Z6
	VPADDQ   Z6, Z5, Z5

joined:
	VPSRLQ     $32, Z5, Z6
	VPMULUDQ   Z27, Z6, Z6
	VPSLLQ     $32, Z6, Z6
	VPMULUDQ   Z27, Z5, Z5
	VPADDQ     Z5, Z4, Z4
	VPADDQ     Z6, Z4, Z4
	VMOVAPD    Z10, Z9
	VPERMT2PD  Z11, Z8, Z9
	VPTESTMQ   Z13, Z8, K2
	VPERMPD    Z12, Z8, K2, Z9
	VCVTQQ2PD  Z4, Z0
	VDIVPD     Z9, Z0, Z1
	VPSRLQ     $53, Z4, Z5
	VPTESTMQ   Z5, Z5, K2
	KORTESTW   K2, K2
	JEQ        store

	// As quotient does it: Z1 is the leading part, and Z0 the rest.
	VCVTTPD2QQ       Z0, Z5
	VPSUBQ           Z5, Z4, Z5
	VCVTQQ2PD        Z5, Z5
	VFNMADD231PD     Z9, Z1, Z0
	VADDPD           Z5, Z0, Z0
	VDIVPD           Z9, Z0, Z0
	VMOVAPD          Z1, Z3
	VFMADD231PD.BCST ·nudges+0(SB), Z0, K2, Z1
	VFMADD231PD.BCST ·nudges+8(SB), Z0, K2, Z3
	VCMPPD           $4, Z1, Z3, K2
	KORTESTW         K2, K2
	JNE              done

store:
	VPORQ       Z30, Z1, K5, Z1
	MOVQ        values_base+72(FP), AX
	POPCNTQ     DX, DX
	ADDQ        DX, DI
	ADDQ        CX, SI

	// Slots are mostly consecutive, and one store is far quicker than a scatter.
	VPBROADCASTQ X15, Z0
	VPADDQ       Z14, Z0, Z0
	VPCMPQ       $4, Z0, Z15, K1, K2
	KORTESTW     K2, K2
	JNE          scatter
	VMOVQ        X15, BX
	VMOVUPD      Z1, K1, (AX)(BX*8)
	JMP          group

scatter:
	VSCATTERQPD Z1, K1, (AX)(Z15*8)
	JMP         group

done:
	SUBQ text_base+0(FP), SI
	MOVQ DI, count+96(FP)
	MOVQ SI, next+104(FP)
	VZEROUPPER
	RET

//go:build !purego

#include "textflag.h"

// These three tables are indexed by a byte's distance from a minus: a minus, a point, a slash, the digits, and any other.
DATA digitValues<>+0(SB)/8, $0x0403020100000000
DATA digitValues<>+8(SB)/8, $0x0000000908070605
GLOBL digitValues<>(SB), RODATA|NOPTR, $16

DATA pointValues<>+0(SB)/8, $0x0000000000000100
DATA pointValues<>+8(SB)/8, $0
GLOBL pointValues<>(SB), RODATA|NOPTR, $16

// A digit weighs 1, a leading minus 16 and a point 32. So a cell that weighs 64 or more is no decimal.
DATA weights<>+0(SB)/8, $0x0101010101c02090
DATA weights<>+8(SB)/8, $0xc0c0c00101010101
GLOBL weights<>(SB), RODATA|NOPTR, $16

// The 16 bytes from place n on keep the last n, but for the top bit of the first, which makes a minus too heavy anywhere else.
DATA cellMasks<>+0(SB)/8, $0
DATA cellMasks<>+8(SB)/8, $0
DATA cellMasks<>+16(SB)/8, $0xffffffffffffff7f
DATA cellMasks<>+24(SB)/8, $0xffffffffffffffff
GLOBL cellMasks<>(SB), RODATA|NOPTR, $32

#define FOUR(name, value) \
	DATA name<>+0(SB)/8, value; \
	DATA name<>+8(SB)/8, value; \
	DATA name<>+16(SB)/8, value; \
	DATA name<>+24(SB)/8, value; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

FOUR(lineFeeds, $0x0a0a0a0a0a0a0a0a)
FOUR(minuses, $0x2d2d2d2d2d2d2d2d)
FOUR(others, $0x0f0f0f0f0f0f0f0f)
FOUR(inTwos, $0x010a010a010a010a)
FOUR(inFours, $0x0001006400010064)
FOUR(inEights, $0x0001271000012710)
FOUR(inSixteens, $100000000)
FOUR(twoTo52, $0x4330000000000000)
FOUR(digitBits, $15)
FOUR(heavyBits, $0xffffffffffffffc0)
FOUR(signBits, $0x8000000000000000)
FOUR(ones, $1.0)
FOUR(nines, $9.0)
FOUR(tens, $10.0)

// ENDS sets a bit of OUT for each of 32 bytes that ends a cell.
#define ENDS(text, OUT) \
	VMOVDQU   text, Y0; \
	VPCMPEQB  Y0, Y15, Y1; \
	VPCMPEQB  lineFeeds<>(SB), Y0, Y0; \
	VPOR      Y0, Y1, Y0; \
	VPMOVMSKB Y0, OUT

// NEXT_CELL takes the next end from AX, and leaves it in END. It loads the cell's last 16 bytes and its mask, and ORs its length into BX.
#define NEXT_CELL(BEFORE, END, CELLS, MASK) \
	TZCNTQ  AX, END; \
	BLSRQ   AX, AX; \
	LEAQ    -1(END), R10; \
	SUBQ    BEFORE, R10; \
	ORQ     R10, BX; \
	ANDL    $15, R10; \
	VMOVDQU -16(SI)(END*1), CELLS; \
	VMOVDQU (R12)(R10*1), MASK

// SPELL turns two cells into the sums of their weights, and into groups of four places: of their digits, and of a 1 at their point.
#define SPELL(CELLS, MASK, POINT) \
	VPSUBB     minuses<>(SB), CELLS, Y8; \
	VPMINUB    others<>(SB), Y8, Y8; \
	VPSHUFB    Y8, Y14, CELLS; \
	VPSHUFB    Y8, Y13, POINT; \
	VPSHUFB    Y8, Y12, Y8; \
	VPAND      MASK, CELLS, CELLS; \
	VPAND      MASK, POINT, POINT; \
	VPAND      MASK, Y8, MASK; \
	VPSADBW    Y11, MASK, MASK; \
	VPMADDUBSW Y10, CELLS, CELLS; \
	VPMADDUBSW Y10, POINT, POINT; \
	VPMADDWD   Y9, CELLS, CELLS; \
	VPMADDWD   Y9, POINT, POINT

// JOIN leaves in EVEN the whole numbers that such groups spell, as four float64.
#define JOIN(EVEN, ODD) \
	VPACKUSDW ODD, EVEN, EVEN; \
	VPMADDWD  inEights<>(SB), EVEN, EVEN; \
	VPSRLQ    $32, EVEN, ODD; \
	VPMULUDQ  inSixteens<>(SB), EVEN, EVEN; \
	VPADDQ    ODD, EVEN, EVEN; \
	VPOR      twoTo52<>(SB), EVEN, EVEN; \
	VSUBPD    twoTo52<>(SB), EVEN, EVEN

#define SLOT(offset, OUT) \
	MOVQ offset(R14)(DI*8), OUT; \
	CMPQ OUT, R11; \
	JCC  done

// func decimalsInFours(text []byte, at, end int, separator byte, slots []int, values []float64) (count, next int)
//
// It reads four cells at a time, of up to 15 bytes each, and stops before any such group that has an unusual one.
TEXT ·decimalsInFours(SB), NOSPLIT, $0-112
	MOVQ text_base+0(FP), SI
	MOVQ SI, R13
	ADDQ at+24(FP), SI       // The first cell of the group.
	ADDQ end+32(FP), R13     // The line's end.
	XORL DI, DI              // The cells done.
	MOVQ slots_base+48(FP), R14
	MOVQ values_len+80(FP), R11
	LEAQ cellMasks<>(SB), R12
	VPBROADCASTB   separator+40(FP), Y15
	VBROADCASTI128 digitValues<>(SB), Y14
	VBROADCASTI128 pointValues<>(SB), Y13
	VBROADCASTI128 weights<>(SB), Y12
	VPXOR          Y11, Y11, Y11
	VMOVDQU        inTwos<>(SB), Y10
	VMOVDQU        inFours<>(SB), Y9

group:
	LEAQ 4(DI), AX
	CMPQ AX, slots_len+56(FP)
	JGT  done
	CMPQ SI, R13
	JHI  done
	ENDS(0(SI), AX)
	ENDS(32(SI), BX)
	SHLQ $32, BX
	ORQ  BX, AX

	// With no end left, a cell ends at 64, and it or one before it is too long.
	XORL BX, BX
	NEXT_CELL($-1, CX, X0, X4)
	NEXT_CELL(CX, DX, X1, X5)
	NEXT_CELL(DX, CX, X2, X6)
	NEXT_CELL(CX, DX, X3, X7)
	CMPQ BX, $15
	JHI  done
	ADDQ SI, DX
	CMPQ DX, R13
	JHI  done
	SLOT(0, AX)
	SLOT(8, BX)
	SLOT(16, R8)
	SLOT(24, R9)

	VINSERTI128 $1, X2, Y0, Y0
	VINSERTI128 $1, X3, Y1, Y1
	VINSERTI128 $1, X6, Y4, Y4
	VINSERTI128 $1, X7, Y5, Y5
	SPELL(Y0, Y4, Y2)
	SPELL(Y1, Y5, Y3)

	// Y4 is each cell's weight, which must be light and count a digit.
	VPUNPCKLQDQ Y5, Y4, Y6
	VPUNPCKHQDQ Y5, Y4, Y4
	VPADDQ      Y6, Y4, Y4
	VPAND       digitBits<>(SB), Y4, Y5
	VPCMPEQQ    Y11, Y5, Y5
	VPOR        Y4, Y5, Y5
	VPTEST      heavyBits<>(SB), Y5
	JNE         done

	// Y0 reads the point as a zero, and Y2 is the value p of that place, or 0 without one.
	// So the whole part w is worth 10·w·p, and taking 9·w·p away closes the gap. All of it is exact, under 10¹⁵.
	JOIN(Y0, Y1)
	JOIN(Y2, Y3)
	VMAXPD       ones<>(SB), Y2, Y3
	VMULPD       tens<>(SB), Y3, Y1
	VDIVPD       Y1, Y0, Y1
	VROUNDPD     $8, Y1, Y1
	VMULPD       nines<>(SB), Y2, Y2
	VFNMADD231PD Y1, Y2, Y0
	VDIVPD       Y3, Y0, Y0
	VPSLLQ       $59, Y4, Y4
	VPAND        signBits<>(SB), Y4, Y4
	VPOR         Y4, Y0, Y0

	MOVQ         values_base+72(FP), CX
	VEXTRACTF128 $1, Y0, X1
	VMOVSD       X0, (CX)(AX*8)
	VMOVHPD      X0, (CX)(BX*8)
	VMOVSD       X1, (CX)(R8*8)
	VMOVHPD      X1, (CX)(R9*8)
	LEAQ         1(DX), SI
	ADDQ         $4, DI
	JMP          group

done:
	SUBQ text_base+0(FP), SI
	MOVQ DI, count+96(FP)
	MOVQ SI, next+104(FP)
	VZEROUPPER
	RET

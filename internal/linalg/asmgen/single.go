package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const singleVectors, singleLanes = 3, 16

func wideVector(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), reg.S512) }
func halfVector(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), reg.S256) }

// emitNarrowing writes the conversion of a block of rows to float32.
func emitNarrowing() {
	build.TEXT("narrowAVX512", attr.NOSPLIT, "func(rows, cols int, from *float64, fromStride int, to *float32, toStride int)")
	build.Pragma("noescape")
	build.Doc("narrowAVX512 rounds a block with at least one row.")
	rows, cols, from, fromStride, to := argument("rows"), argument("cols"), argument("from"), byteStep("fromStride"), argument("to")
	toStride, rest, at := argument("toStride"), build.GP64(), build.GP64()
	build.MOVQ(cols, rest)
	build.ANDQ(operand.Imm(7), rest)
	build.SUBQ(rest, cols)
	mask := avx512().mask(rest)
	source, target := operand.Mem{Base: from, Index: at, Scale: 8}, operand.Mem{Base: to, Index: at, Scale: 4}
	build.Label("row")
	build.XORQ(at, at)
	build.Label("whole")
	build.CMPQ(at, cols)
	build.JGE(operand.LabelRef("rest"))
	build.VCVTPD2PS(source, reg.Y0)
	build.VMOVUPS(reg.Y0, target)
	build.ADDQ(operand.Imm(8), at)
	build.JMP(operand.LabelRef("whole"))
	build.Label("rest")
	build.VMOVUPD_Z(source, mask, reg.Z0)
	build.VCVTPD2PS(reg.Z0, reg.Y0)
	build.VMOVUPS(reg.Y0, mask, target)
	build.ADDQ(fromStride, from)
	build.LEAQ(operand.Mem{Base: to, Index: toStride, Scale: 4}, to)
	build.DECQ(rows)
	build.JNE(operand.LabelRef("row"))
	build.VZEROUPPER()
	build.RET()
}

// emitSingle writes the product whose sums are in float32.
func emitSingle() {
	// Subnormal numbers would each cost a hundred cycles, and are far below this precision anyway.
	const flushSubnormals = 0x8040
	build.TEXT("singlePanelAVX512", attr.NOSPLIT, "func(rows int, columns uint64, depth int, alpha float64, a *float32, "+
		"aRowStep, aColStep int, b *float32, c *float64, cStride int)")
	build.Pragma("noescape")
	build.Doc("singlePanelAVX512 adds alpha·A·B to the columns of C whose bits are set. B has 48, and A has rows up to a multiple of 6.")
	saved, flushing, control := build.AllocLocal(4), build.AllocLocal(4), build.GP32()
	build.VSTMXCSR(saved)
	build.MOVL(saved, control)
	build.ORL(operand.U32(flushSubnormals), control)
	build.MOVL(control, flushing)
	build.VLDMXCSR(flushing)

	rows, columns, a, c, cStride := argument("rows"), argument("columns"), argument("a"), argument("c"), byteStep("cStride")
	rowStep, colStep := argument("aRowStep"), argument("aColStep")
	build.SHLQ(operand.Imm(2), rowStep)
	build.SHLQ(operand.Imm(2), colStep)
	masks := []reg.Register{reg.K1, reg.K2, reg.K3, reg.K4, reg.K5, reg.K6}
	for _, mask := range masks {
		build.KMOVW(columns.(reg.GPVirtual).As32(), mask)
		build.SHRQ(operand.Imm(8), columns)
	}
	build.Label("tile")
	sumOf := sumTile(a, rowStep, colStep)
	alpha, part, total := wideVector(0), wideVector(1), wideVector(2)
	build.VBROADCASTSD(operand.NewParamAddr("alpha", 24), alpha)
	for i := range tileRows {
		for half, mask := range masks {
			to := operand.Mem{Base: c, Disp: 64 * half}
			build.VEXTRACTF64X4(operand.Imm(uint64(half%2)), sumOf(i, half/2), halfVector(1))
			build.VCVTPS2PD(halfVector(1), part)
			build.VMOVUPD_Z(to, mask, total)
			build.VFMADD231PD(part, alpha, total)
			build.VMOVUPD(total, mask, to)
		}
		build.ADDQ(cStride, c)
		build.ADDQ(rowStep, a)
		build.DECQ(rows)
		build.JE(operand.LabelRef("done"))
	}
	build.JMP(operand.LabelRef("tile"))
	build.Label("done")
	build.VLDMXCSR(saved)
	build.VZEROUPPER()
	build.RET()
}

// sumTile sums a tile over the depth, and returns the register of each row and vector.
func sumTile(a, rowStep, colStep reg.Register) func(row, vector int) reg.Register {
	sumOf := func(row, vector int) reg.Register { return wideVector(1 + singleVectors*(row+1) + vector) }
	for i := range tileRows * singleVectors {
		sum := sumOf(i/singleVectors, i%singleVectors)
		build.VPXORQ(sum, sum, sum)
	}
	thirds := []reg.Register{build.GP64(), build.GP64()}
	build.MOVQ(a, thirds[0])
	build.LEAQ(operand.Mem{Base: a, Index: rowStep, Scale: 2}, thirds[1])
	build.ADDQ(rowStep, thirds[1])
	b, depth := argument("b"), argument("depth")
	build.Label("step")
	for v := range singleVectors {
		build.VMOVUPS(operand.Mem{Base: b, Disp: 4 * singleLanes * v}, wideVector(1+v))
	}
	for i := range tileRows {
		entry := operand.Mem{Base: thirds[i/3]}
		if i%3 > 0 {
			entry = entry.Idx(rowStep, uint8(i%3))
		}
		build.VBROADCASTSS(entry, wideVector(0))
		for v := range singleVectors {
			build.VFMADD231PS(wideVector(1+v), wideVector(0), sumOf(i, v))
		}
	}
	for _, third := range thirds {
		build.ADDQ(colStep, third)
	}
	build.ADDQ(operand.U32(4*singleLanes*singleVectors), b)
	build.DECQ(depth)
	build.JNE(operand.LabelRef("step"))
	return sumOf
}

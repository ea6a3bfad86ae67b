package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func wideVector(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), reg.S512) }
func halfVector(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), reg.S256) }

const narrowingSignature = "func(rows, cols int, from *float64, fromStride int, to *float32, toStride int)"

func emitNarrowingAVX512() {
	begin("narrowAVX512", narrowingSignature, "rounds a block with at least one row.")
	rows, cols, from := argument("rows"), argument("cols"), argument("from")
	fromStride, to := byteStep("fromStride"), argument("to")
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
	end()
}

func emitNarrowingAVX2() {
	begin("narrowAVX2", narrowingSignature, "rounds a block of at least one row and four columns.")
	rows, cols, from, fromStride := argument("rows"), argument("cols"), argument("from"), byteStep("fromStride")
	to, toStride := argument("to"), argument("toStride")
	downFrom("row", rows, func() {
		inFours("cols", cols, func(j reg.Register) {
			build.VCVTPD2PSY(entryAt(from, j), reg.X0)
			build.VMOVUPS(reg.X0, operand.Mem{Base: to, Index: j, Scale: 4})
		})
		build.ADDQ(fromStride, from)
		build.LEAQ(operand.Mem{Base: to, Index: toStride, Scale: 4}, to)
	})
	end()
}

const singleArguments = "depth int, alpha float64, a *float32, aRowStep, aColStep int, b *float32, " +
	"c *float64, cStride int)"

func emitSingleAVX512(set instructionSet) {
	begin("singlePanelAVX512", "func(rows int, columns uint64, "+singleArguments,
		"adds alpha·A·B to the columns of C whose bits are set. B has 48, and A has rows up to a multiple of 6.")
	saved := flushSubnormals()
	rows, columns := argument("rows"), argument("columns")
	k := newSingleKernel(set, rows)
	masks := []reg.Register{reg.K1, reg.K2, reg.K3, reg.K4, reg.K5, reg.K6}
	for _, mask := range masks {
		build.KMOVW(columns.(reg.GPVirtual).As32(), mask)
		build.SHRQ(operand.Imm(8), columns)
	}
	alpha, part, total := wideVector(0), wideVector(1), wideVector(2)
	k.tiles(saved, operand.NewParamAddr("alpha", 24), func(t tile, i int) {
		for half, mask := range masks {
			to := operand.Mem{Base: k.c, Disp: 64 * half}
			build.VEXTRACTF64X4(operand.Imm(uint64(half%2)), t.sum(i, half/2), halfVector(1))
			build.VCVTPS2PD(halfVector(1), part)
			build.VMOVUPD_Z(to, mask, total)
			build.VFMADD231PD(part, alpha, total)
			build.VMOVUPD(total, mask, to)
		}
	})
}

func emitSingleAVX2(set instructionSet) {
	begin("singlePanelAVX2", "func(rows, "+singleArguments,
		"adds alpha·A·B to 16 columns of C. A has rows up to a multiple of 6.")
	saved := flushSubnormals()
	k := newSingleKernel(set, argument("rows"))
	alpha, part := reg.Y0, reg.Y1
	k.tiles(saved, operand.NewParamAddr("alpha", 16), func(t tile, i int) {
		for half := range 2 * set.vectors {
			to := operand.Mem{Base: k.c, Disp: 32 * half}
			build.VEXTRACTF128(operand.Imm(uint64(half%2)), t.sum(i, half/2), reg.X1)
			build.VCVTPS2PD(reg.X1, part)
			build.VFMADD213PD(to, alpha, part)
			build.VMOVUPD(part, to)
		}
	})
}

// flushSubnormals returns where it has kept the caller's settings.
// Such numbers would each cost a hundred cycles, and are far below single precision anyway.
func flushSubnormals() operand.Mem {
	const flushBits = 0x8040
	saved, flushing, control := build.AllocLocal(4), build.AllocLocal(4), build.GP32()
	build.VSTMXCSR(saved)
	build.MOVL(saved, control)
	build.ORL(operand.U32(flushBits), control)
	build.MOVL(control, flushing)
	build.VLDMXCSR(flushing)
	return saved
}

// singleKernel is the product whose sums are in float32, and whose panels are therefore twice as wide.
type singleKernel struct{ kernel }

func newSingleKernel(set instructionSet, rows reg.Register) singleKernel {
	k := kernel{instructionSet: set, rows: rows, a: argument("a"), c: argument("c"), cStride: byteStep("cStride"),
		aRowStep: argument("aRowStep"), aColStep: argument("aColStep")}
	build.SHLQ(operand.Imm(2), k.aRowStep)
	build.SHLQ(operand.Imm(2), k.aColStep)
	return singleKernel{k}
}

// tiles sums one after another. For addRow, which adds a row of sums to C, alpha is in the first register.
func (k singleKernel) tiles(saved, alpha operand.Mem, addRow func(t tile, i int)) {
	t := tile{kernel: k.kernel, height: tileRows, vectors: k.vectors}
	build.Label("tile")
	k.sum(t)
	build.VBROADCASTSD(alpha, t.broadcast())
	for i := range tileRows {
		addRow(t, i)
		build.ADDQ(k.cStride, k.c)
		build.ADDQ(k.aRowStep, k.a)
		build.DECQ(k.rows)
		build.JE(operand.LabelRef("done"))
	}
	build.JMP(operand.LabelRef("tile"))
	build.Label("done")
	build.VLDMXCSR(saved)
	end()
}

func (k singleKernel) sum(t tile) {
	for i := range tileRows * k.vectors {
		k.zero(t.sum(i/k.vectors, i%k.vectors))
	}
	thirds, vectorBytes := t.thirds(), 8*k.lanes
	b, depth := argument("b"), argument("depth")
	downFrom("step", depth, func() {
		for v := range k.vectors {
			build.VMOVUPS(operand.Mem{Base: b, Disp: vectorBytes * v}, t.loaded(v))
		}
		t.addColumn(thirds, 0, t.loaded, build.VBROADCASTSS, build.VFMADD231PS)
		build.ADDQ(operand.U32(vectorBytes*k.vectors), b)
	})
}

package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels here touch each number once, so AVX2 is wide enough for them.
const sweepLanes = 4

func begin(name, signature, doc string) {
	build.TEXT(name, attr.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(name + " " + doc)
}

func end() {
	build.VZEROUPPER()
	build.RET()
}

func entryAt(base, index reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: 8}
}

func copyOf(r operand.Op) reg.Register {
	same := build.GP64()
	build.MOVQ(r, same)
	return same
}

// inFours emits a loop over at least four places. Its last step overlaps the one before, which spares a mask.
func inFours(label string, count reg.Register, step func(at reg.Register)) {
	at, last := build.GP64(), build.GP64()
	build.XORQ(at, at)
	build.LEAQ(operand.Mem{Base: count, Disp: -sweepLanes}, last)
	build.Label(label)
	step(at)
	build.ADDQ(operand.Imm(sweepLanes), at)
	build.CMPQ(at, last)
	build.JLE(operand.LabelRef(label))
	build.CMPQ(at, count)
	build.MOVQ(last, at)
	build.JL(operand.LabelRef(label))
}

// downFrom emits a loop that uses up a count of at least one.
func downFrom(label string, count operand.Op, step func()) {
	build.Label(label)
	step()
	build.DECQ(count)
	build.JNE(operand.LabelRef(label))
}

const blockSignature = "func(rows, cols int, from *float64, fromStride int, to *float64, toStride int)"

func emitCopy() {
	begin("copyAVX2", blockSignature, "copies a block of at least one row and four columns.")
	rows, cols := argument("rows"), argument("cols")
	from, fromStride, to, toStride := argument("from"), byteStep("fromStride"), argument("to"), byteStep("toStride")
	downFrom("row", rows, func() {
		inFours("cols", cols, func(j reg.Register) {
			build.VMOVUPD(entryAt(from, j), reg.Y0)
			build.VMOVUPD(reg.Y0, entryAt(to, j))
		})
		build.ADDQ(fromStride, from)
		build.ADDQ(toStride, to)
	})
	end()
}

func emitTransposition() {
	begin("transposeAVX2", blockSignature, "copies the transpose of a block of at least four rows and four columns.")
	rows, cols, fromStride, toStride := argument("rows"), argument("cols"), byteStep("fromStride"), byteStep("toStride")
	// fourRows returns those from a row and a column on.
	fourRows := func(base string, row, stride, col reg.Register) [4]operand.Mem {
		first, second := copyOf(row), build.GP64()
		build.IMULQ(stride, first)
		build.ADDQ(argument(base), first)
		build.LEAQ(entryAt(first, col), first)
		build.LEAQ(operand.Mem{Base: first, Index: stride, Scale: 1}, second)
		return [4]operand.Mem{
			{Base: first}, {Base: second}, {Base: first, Index: stride, Scale: 2}, {Base: second, Index: stride, Scale: 2},
		}
	}
	inFours("cols", cols, func(j reg.Register) {
		inFours("rows", rows, func(i reg.Register) {
			from, to := fourRows("from", i, fromStride, j), fourRows("to", j, toStride, i)
			for half := range 2 {
				build.VMOVUPD(from[0].Offset(16*half), reg.X0)
				build.VMOVUPD(from[1].Offset(16*half), reg.X1)
				build.VINSERTF128(operand.Imm(1), from[2].Offset(16*half), reg.Y0, reg.Y0)
				build.VINSERTF128(operand.Imm(1), from[3].Offset(16*half), reg.Y1, reg.Y1)
				build.VUNPCKLPD(reg.Y1, reg.Y0, reg.Y2)
				build.VUNPCKHPD(reg.Y1, reg.Y0, reg.Y3)
				build.VMOVUPD(reg.Y2, to[2*half])
				build.VMOVUPD(reg.Y3, to[2*half+1])
			}
		})
	})
	end()
}

func emitDot() {
	begin("dotAVX2", "func(count int, x, y *float64) float64",
		"returns the sum of the products, in an order that depends on the count alone.")
	count, x, y := argument("count"), argument("x"), argument("y")
	sums := []reg.Register{reg.Y0, reg.Y1, reg.Y2, reg.Y3}
	for _, sum := range sums {
		build.VXORPD(sum, sum, sum)
	}
	while := func(label string, places int, step func()) {
		build.Label(label)
		build.CMPQ(count, operand.Imm(uint64(places)))
		build.JL(operand.LabelRef(label + "_done"))
		step()
		build.ADDQ(operand.U32(8*places), x)
		build.ADDQ(operand.U32(8*places), y)
		build.SUBQ(operand.Imm(uint64(places)), count)
		build.JMP(operand.LabelRef(label))
		build.Label(label + "_done")
	}
	addTo := func(sums []reg.Register) func() {
		return func() {
			for v, sum := range sums {
				build.VMOVUPD(operand.Mem{Base: x, Disp: 8 * sweepLanes * v}, reg.Y4)
				build.VFMADD231PD(operand.Mem{Base: y, Disp: 8 * sweepLanes * v}, reg.Y4, sum)
			}
		}
	}
	while("sixteen", len(sums)*sweepLanes, addTo(sums))
	while("four", sweepLanes, addTo(sums[:1]))
	build.VADDPD(reg.Y2, reg.Y1, reg.Y1)
	build.VADDPD(reg.Y3, reg.Y0, reg.Y0)
	build.VADDPD(reg.Y1, reg.Y0, reg.Y0)
	build.VEXTRACTF128(operand.Imm(1), reg.Y0, reg.X1)
	build.VADDPD(reg.X1, reg.X0, reg.X0)
	build.VHADDPD(reg.X0, reg.X0, reg.X0)
	while("one", 1, func() {
		build.VMOVSD(operand.Mem{Base: x}, reg.X4)
		build.VFMADD231SD(operand.Mem{Base: y}, reg.X4, reg.X0)
	})
	build.VZEROUPPER()
	build.Store(reg.X0, build.ReturnIndex(0))
	build.RET()
}

func emitSteps() {
	begin("stepsAVX2", "func(steps, cols int, from *float64, stride int, sums, largest *float64)",
		"sets the sum and the largest of the sizes of at least one step down each of at least four columns.")
	cols, from, stride, sums := argument("cols"), argument("from"), byteStep("stride"), argument("sums")
	largest := argument("largest")
	sum, most, before, now, unsigned := reg.Y0, reg.Y1, reg.Y2, reg.Y3, reg.Y4
	build.VPCMPEQQ(unsigned, unsigned, unsigned)
	build.VPSRLQ(operand.Imm(1), unsigned, unsigned)
	inFours("cols", cols, func(j reg.Register) {
		row := copyOf(from)
		build.VXORPD(sum, sum, sum)
		build.VXORPD(most, most, most)
		build.VMOVUPD(entryAt(row, j), before)
		downFrom("step", argument("steps"), func() {
			build.ADDQ(stride, row)
			build.VMOVUPD(entryAt(row, j), now)
			build.VSUBPD(before, now, before)
			build.VANDPD(unsigned, before, before)
			build.VADDPD(before, sum, sum)
			build.VMAXPD(most, before, most)
			build.VMOVAPD(now, before)
		})
		build.VMOVUPD(sum, entryAt(sums, j))
		build.VMOVUPD(most, entryAt(largest, j))
	})
	end()
}

func emitShift() {
	begin("shiftAVX2", "func(rows, fours int, from *float64, stride int, by, sums *float64)",
		"takes by from at least one row, and adds what is left to the sums, in at least one group of four columns.")
	rows, fours, row, stride := argument("rows"), argument("fours"), argument("from"), byteStep("stride")
	by, sums, j := argument("by"), argument("sums"), build.GP64()
	downFrom("row", rows, func() {
		build.XORQ(j, j)
		downFrom("cols", copyOf(fours), func() {
			build.VMOVUPD(entryAt(row, j), reg.Y0)
			build.VSUBPD(entryAt(by, j), reg.Y0, reg.Y0)
			build.VMOVUPD(reg.Y0, entryAt(row, j))
			build.VADDPD(entryAt(sums, j), reg.Y0, reg.Y0)
			build.VMOVUPD(reg.Y0, entryAt(sums, j))
			build.ADDQ(operand.Imm(sweepLanes), j)
		})
		build.ADDQ(stride, row)
	})
	end()
}

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// emitSubstitution keeps a vector of each solved row in a register for the rows under it.
func emitSubstitution(set instructionSet) {
	build.TEXT("substitute"+set.name, attr.NOSPLIT,
		"func(rows, cols int, t *float64, tRowStep, tColStep int, scales *float64, x *float64, xStride int)")
	build.Pragma("noescape")
	build.Doc(fmt.Sprintf("substitute%s sets row i of X to scales[i]·(X[i] − Σ T[i,k]·X[k]) over k < i, "+
		"for 1 to %d rows. Steps may be negative.", set.name, tileRows))
	rows, cols, t, scales, x := argument("rows"), argument("cols"), argument("t"), argument("scales"), argument("x")
	tRowStep, tColStep, xStride := byteStep("tRowStep"), byteStep("tColStep"), byteStep("xStride")
	vector := func(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), set.size) }
	columns := func(done string, mask operand.Op) {
		row, tRow, entry := build.GP64(), build.GP64(), build.GP64()
		build.MOVQ(x, row)
		build.MOVQ(t, tRow)
		for i := range tileRows {
			own := vector(1 + i)
			if mask == nil {
				build.VMOVUPD(operand.Mem{Base: row}, own)
			} else {
				set.maskedLoad(operand.Mem{Base: row}, mask, own)
			}
			build.MOVQ(tRow, entry)
			for k := range i {
				build.VBROADCASTSD(operand.Mem{Base: entry}, vector(0))
				build.VFNMADD231PD(vector(1+k), vector(0), own)
				build.ADDQ(tColStep, entry)
			}
			build.VBROADCASTSD(operand.Mem{Base: scales, Disp: 8 * i}, vector(0))
			build.VMULPD(vector(0), own, own)
			if mask == nil {
				build.VMOVUPD(own, operand.Mem{Base: row})
			} else {
				set.maskedStore(own, mask, operand.Mem{Base: row})
			}
			build.CMPQ(rows, operand.Imm(uint64(i+1)))
			build.JE(operand.LabelRef(done))
			build.ADDQ(xStride, row)
			build.ADDQ(tRowStep, tRow)
		}
		build.Label(done)
	}
	build.Label("whole")
	build.CMPQ(cols, operand.Imm(uint64(set.lanes)))
	build.JL(operand.LabelRef("ragged"))
	columns("next", nil)
	build.ADDQ(operand.Imm(uint64(8*set.lanes)), x)
	build.SUBQ(operand.Imm(uint64(set.lanes)), cols)
	build.JNE(operand.LabelRef("whole"))
	build.JMP(operand.LabelRef("end"))
	build.Label("ragged")
	columns("end", set.mask(cols))
	build.VZEROUPPER()
	build.RET()
}

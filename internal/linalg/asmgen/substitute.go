package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// emitSubstitution takes the rows above from a tile as a product does, and then solves the tile in its registers.
func emitSubstitution(set instructionSet) {
	begin("substitute"+set.name,
		"func(rows, cols int, t *float64, tRowStep, tColStep int, scales, x *float64, xStride int)",
		fmt.Sprintf("sets row i of X to scales[i]·(X[i] − Σ T[i,k]·X[k]) over k < i, "+
			"for 1 to %d columns.\n// Steps may be negative.",
			set.lanes*set.vectors))
	stride, solved := byteStep("xStride"), build.GP64()
	build.XORQ(solved, solved)
	k := kernel{
		set, argument("rows"), argument("t"), byteStep("tRowStep"), byteStep("tColStep"), stride, argument("x"), stride,
	}
	k.panels(func(label string, t tile) {
		for i, row := 0, copyOf(k.c); i < t.height; i++ {
			for v := range t.vectors {
				t.load(row, v, t.sum(i, v))
			}
			build.ADDQ(stride, row)
		}
		thirds := t.thirds()
		build.TESTQ(solved, solved)
		build.JE(operand.LabelRef(label + "_own"))
		t.sumOver(label, thirds, argument("x"), copyOf(solved), build.VFNMADD231PD)
		build.Label(label + "_own")
		scales := argument("scales")
		for i := range t.height {
			build.VBROADCASTSD(entryAt(scales, solved).Offset(8*i), t.broadcast())
			for v := range t.vectors {
				build.VMULPD(t.broadcast(), t.sum(i, v), t.sum(i, v))
				t.store(t.sum(i, v), k.c, v)
			}
			t.addColumn(thirds, i+1, func(v int) reg.Register { return t.sum(i, v) }, build.VBROADCASTSD, build.VFNMADD231PD)
			build.ADDQ(stride, k.c)
		}
		build.ADDQ(operand.Imm(tileRows), solved)
	})
}

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// recurrenceLanes must equal the constant of that name in package linalg.
const recurrenceLanes = 8

// emitRecurrence uses no masks, since each step loads what the last has just stored.
func emitRecurrence(set instructionSet) {
	begin("recur"+set.name,
		"func(steps, rows, cols, depth int, a *float64, aStride int, b, c, bias *float64, stride, step, biasStep int)",
		fmt.Sprintf("sets C to A·B plus a bias, for %d to %d columns in eights, and then moves all but A on by their steps.",
			recurrenceLanes, set.lanes*set.vectors))
	stride, entry, b, bias := byteStep("stride"), build.GP64(), argument("b"), argument("bias")
	build.MOVQ(operand.U32(8), entry)
	steps, firstC, aStride := argument("steps"), build.AllocLocal(8), byteStep("aStride")
	build.MOVQ(argument("c"), firstC)
	for vectors := recurrenceLanes / set.lanes; vectors <= set.vectors; vectors++ {
		name := fmt.Sprintf("width%d", vectors)
		build.CMPQ(argument("cols"), operand.Imm(uint64(vectors*set.lanes)))
		build.JG(operand.LabelRef(name + "_wider"))
		downFrom(name, steps, func() {
			k := kernel{set, argument("rows"), argument("a"), aStride, entry, stride, build.GP64(), stride}
			biasRow := copyOf(bias)
			build.MOVQ(firstC, k.c)
			k.panel(name, vectors, nil, func(label string, t tile) {
				for i := range t.height {
					for v := range vectors {
						t.load(biasRow, v, t.sum(i, v))
					}
					build.ADDQ(stride, biasRow)
				}
				t.sumOver(label, t.thirds(), copyOf(b), argument("depth"), build.VFMADD231PD)
				for i := range t.height {
					for v := range vectors {
						t.store(t.sum(i, v), k.c, v)
					}
					build.ADDQ(stride, k.c)
				}
			})
			step := byteStep("step")
			build.ADDQ(step, b)
			build.ADDQ(step, firstC)
			build.ADDQ(byteStep("biasStep"), bias)
		})
		end()
		build.Label(name + "_wider")
	}
	end()
}

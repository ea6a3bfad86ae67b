package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// recurrenceLanes must equal the constant of that name in package linalg.
const recurrenceLanes = 8

// emitRecurrence uses no masks, since each step loads what the last has just stored.
func emitRecurrence(set instructionSet) {
	begin("recur"+set.name,
		"func(steps, rows, cols, depth int, a *float64, aStride int, b, c *float64, stride, step int, "+
			"gains *float64, gainStride int, signals *float64, signalCount, signalStep int, own *float64, ownCount int, "+
			"busy int64)",
		fmt.Sprintf("steps C = A·B plus the gains of 1, of the signals and of B's own column, in %d to %d columns.",
			recurrenceLanes, set.lanes*set.vectors))
	stride, aStride, entry := byteStep("stride"), byteStep("aStride"), build.GP64()
	build.MOVQ(operand.U32(8), entry)
	steps, b, c, signals, own := spilled("steps"), spilled("b"), spilled("c"), spilled("signals"), spilled("own")
	gains, busy := build.AllocLocal(8), build.AllocLocal(8)
	for vectors := recurrenceLanes / set.lanes; vectors <= set.vectors; vectors++ {
		name := fmt.Sprintf("width%d", vectors)
		build.CMPQ(argument("cols"), operand.Imm(uint64(vectors*set.lanes)))
		build.JG(operand.LabelRef(name + "_wider"))
		downFrom(name, steps, func() {
			k := kernel{set, argument("rows"), argument("a"), aStride, entry, stride, copyOf(c), stride}
			build.MOVQ(argument("gains"), gains)
			build.MOVQ(argument("busy"), busy)
			k.panel(name, vectors, nil, func(label string, t tile) {
				g := t.gainsAt(gains)
				g.each(func(from operand.Mem, sum reg.Register) { build.VMOVUPD(from, sum) })
				// What waits for the last step comes last.
				g.addAll(label+"_signals", busy, copyOf(signals), entry, argument("signalCount"))
				t.sumOver(label, t.thirds(), copyOf(b), argument("depth"), build.VFMADD231PD)
				g.addAll(label+"_own", busy, copyOf(own), stride, argument("ownCount"))
				if t.height == tileRows {
					build.SARQ(operand.U8(1), busy)
				}
				for i := range t.height {
					for v := range vectors {
						t.store(t.sum(i, v), k.c, v)
					}
					build.ADDQ(stride, k.c)
				}
			})
			step := byteStep("step")
			for _, place := range []operand.Mem{b, c, own} {
				build.ADDQ(step, place)
			}
			build.ADDQ(byteStep("signalStep"), signals)
		})
		end()
		build.Label(name + "_wider")
	}
	end()
}

// spilled returns a copy of an argument on the stack, since the registers are too few.
func spilled(name string) operand.Mem {
	place := build.AllocLocal(8)
	build.MOVQ(argument(name), place)
	return place
}

// tileGains walks along a tile's rows of the gains, one signal at a time.
type tileGains struct {
	tile
	thirds     []reg.Register
	signalStep reg.Register
}

// gainsAt starts at the row whose address is in some place, and moves that past the tile.
func (t tile) gainsAt(place operand.Mem) tileGains {
	rows := t
	rows.a, rows.aRowStep = copyOf(place), t.bStride
	g := tileGains{t, rows.thirds(), byteStep("gainStride")}
	if t.height == tileRows {
		build.IMUL3Q(operand.U8(tileRows), t.bStride, rows.a)
		build.ADDQ(rows.a, place)
	}
	return g
}

// each visits one signal's gains, and moves to the next's.
func (g tileGains) each(visit func(from operand.Mem, sum reg.Register)) {
	for i := range g.height {
		for v := range g.vectors {
			visit(rowOf(g.thirds, g.bStride, i).Offset(8*g.lanes*v), g.sum(i, v))
		}
	}
	for _, third := range g.thirds {
		build.ADDQ(g.signalStep, third)
	}
}

// addAll adds the gains of so many signals, which may be none, if the lowest bit of busy is set.
func (g tileGains) addAll(label string, busy operand.Mem, signal, step, count reg.Register) {
	build.TESTQ(operand.U32(1), busy)
	build.JE(operand.LabelRef(label + "_end"))
	build.TESTQ(count, count)
	build.JE(operand.LabelRef(label + "_end"))
	downFrom(label, count, func() {
		build.VBROADCASTSD(operand.Mem{Base: signal}, g.broadcast())
		g.each(func(from operand.Mem, sum reg.Register) { build.VFMADD231PD(from, g.broadcast(), sum) })
		build.ADDQ(step, signal)
	})
	build.Label(label + "_end")
}

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tile is a few rows of a panel, held in registers. Unless the mask is nil, it applies to each row's last vector.
type tile struct {
	kernel
	height, vectors int
	lastMask        operand.Op
}

// Vector registers are assigned by hand: AVX2 needs all 16, and avo cannot find that fit.
func (t tile) vector(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), t.size) }
func (t tile) broadcast() reg.Register       { return t.vector(0) }
func (t tile) loaded(v int) reg.Register     { return t.vector(1 + v) }
func (t tile) sum(i, v int) reg.Register     { return t.vector(1 + t.vectors*(i+1) + v) }

func (t tile) load(row reg.Register, v int, to reg.Register) {
	if from := (operand.Mem{Base: row, Disp: 8 * t.lanes * v}); t.lastMask != nil && v == t.vectors-1 {
		t.maskedLoad(from, t.lastMask, to)
	} else {
		build.VMOVUPD(from, to)
	}
}

func (t tile) store(from, row reg.Register, v int) {
	if to := (operand.Mem{Base: row, Disp: 8 * t.lanes * v}); t.lastMask != nil && v == t.vectors-1 {
		t.maskedStore(from, t.lastMask, to)
	} else {
		build.VMOVUPD(from, to)
	}
}

// thirds returns pointers to the tile's rows of A. Each reaches three through the scaled index.
func (t tile) thirds() []reg.Register {
	thirds := []reg.Register{copyOf(t.a)}
	if t.height > 3 {
		thirds = append(thirds, build.GP64())
		build.LEAQ(operand.Mem{Base: t.a, Index: t.aRowStep, Scale: 2}, thirds[1])
		build.ADDQ(t.aRowStep, thirds[1])
	}
	return thirds
}

// rowOf returns where a row is, among those that some thirds reach.
func rowOf(thirds []reg.Register, step reg.Register, row int) operand.Mem {
	if row%3 == 0 {
		return operand.Mem{Base: thirds[row/3]}
	}
	return operand.Mem{Base: thirds[row/3]}.Idx(step, uint8(row%3))
}

type instruction func(...operand.Op)

// addColumn adds a column of A times a row to the sums, from the first on, and moves to the next column.
func (t tile) addColumn(thirds []reg.Register, first int, row func(v int) reg.Register, broadcast, add instruction) {
	for i := first; i < t.height; i++ {
		broadcast(rowOf(thirds, t.aRowStep, i), t.broadcast())
		for v := range t.vectors {
			add(row(v), t.broadcast(), t.sum(i, v))
		}
	}
	for _, third := range thirds {
		build.ADDQ(t.aColStep, third)
	}
}

// sumOver does that for each of depth rows of B.
func (t tile) sumOver(label string, thirds []reg.Register, b, depth reg.Register, add instruction) {
	downFrom(label, depth, func() {
		for v := range t.vectors {
			t.load(b, v, t.loaded(v))
		}
		t.addColumn(thirds, 0, t.loaded, build.VBROADCASTSD, add)
		build.ADDQ(t.bStride, b)
	})
}

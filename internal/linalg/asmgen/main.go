// Command asmgen writes the amd64 kernels of package linalg. It is a
// module of its own so that avo stays out of users' builds.
package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows must equal the constant of that name in package linalg.
const tileRows = 6

const signature = "func(rows, cols, depth int, alpha float64, a *float64, aRowStep, aColStep int, " +
	"b *float64, bStride int, c *float64, cStride int)"

// instructionSet is what differs between the kernels.
type instructionSet struct {
	name           string
	lanes, vectors int
	size           reg.Spec
	zero           func(v operand.Op)
	// mask returns the mask that keeps the first n lanes.
	mask        func(n reg.Register) operand.Op
	maskedLoad  func(from, mask, to operand.Op)
	maskedStore func(from, mask, to operand.Op)
	// slowMask asks for an unmasked variant for panels of full width.
	slowMask bool
}

func avx2() instructionSet {
	table := build.GLOBL("laneMasks", attr.RODATA|attr.NOPTR)
	for i := range 8 {
		build.DATA(8*i, operand.I64(int64(i/4-1)))
	}
	return instructionSet{
		name: "AVX2", lanes: 4, vectors: 2, size: reg.S256, slowMask: true,
		zero: func(v operand.Op) { build.VXORPD(v, v, v) },
		mask: func(n reg.Register) operand.Op {
			base, mask := build.GP64(), reg.Y15
			build.LEAQ(table, base)
			build.NEGQ(n)
			build.VMOVDQU(operand.Mem{Base: base, Index: n, Scale: 8, Disp: 32}, mask)
			return mask
		},
		maskedLoad:  build.VMASKMOVPD,
		maskedStore: build.VMASKMOVPD,
	}
}

func avx512() instructionSet {
	return instructionSet{
		name: "AVX512", lanes: 8, vectors: 3, size: reg.S512,
		zero: func(v operand.Op) { build.VPXORQ(v, v, v) },
		mask: func(n reg.Register) operand.Op {
			bits, mask := build.GP64(), build.K()
			build.XORQ(bits, bits)
			build.BTSQ(n, bits)
			build.DECQ(bits)
			build.KMOVW(bits.As32(), mask)
			return mask
		},
		maskedLoad:  build.VMOVUPD_Z,
		maskedStore: func(from, mask, to operand.Op) { build.VMOVUPD(from, mask, to) },
	}
}

// narrow512 serves up to four columns, for which wide vectors are slower than narrow ones, and AVX2's masks slower
// still.
func narrow512() instructionSet {
	set := avx512()
	set.name, set.lanes, set.vectors, set.size, set.slowMask = "Narrow512", 4, 1, reg.S256, true
	return set
}

// kernel holds the registers that live through one call. Steps are in bytes.
type kernel struct {
	instructionSet
	rows, a, aRowStep, aColStep, bStride, c, cStride reg.Register
}

func argument(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func byteStep(name string) reg.Register {
	step := argument(name)
	build.SHLQ(operand.Imm(3), step)
	return step
}

func emitProduct(set instructionSet) {
	begin("panel"+set.name, signature,
		fmt.Sprintf("adds alpha·A·B to C, for 1 to %d columns and a depth of at least 1.", set.lanes*set.vectors))
	k := kernel{set, argument("rows"), argument("a"), byteStep("aRowStep"), byteStep("aColStep"),
		byteStep("bStride"), argument("c"), byteStep("cStride")}
	k.panels(func(label string, t tile) {
		for i := range t.height * t.vectors {
			k.zero(t.sum(i/t.vectors, i%t.vectors))
		}
		t.sumOver(label, t.thirds(), argument("b"), argument("depth"), build.VFMADD231PD)
		build.VBROADCASTSD(operand.NewParamAddr("alpha", 24), t.broadcast())
		for i := range t.height {
			for v := range t.vectors {
				t.load(k.c, v, t.loaded(v))
				build.VFMADD231PD(t.sum(i, v), t.broadcast(), t.loaded(v))
				t.store(t.loaded(v), k.c, v)
			}
			build.ADDQ(k.cStride, k.c)
		}
	})
}

// tileWork emits the work on one tile, and moves k.c past it.
type tileWork func(label string, t tile)

// panels emits one for each number of vectors, and the choice between them.
func (k kernel) panels(work tileWork) {
	cols := argument("cols")
	if k.slowMask {
		build.CMPQ(cols, operand.Imm(uint64(k.lanes*k.vectors)))
		build.JNE(operand.LabelRef("ragged"))
		k.panel("full", k.vectors, nil, work)
		end()
		build.Label("ragged")
	}
	for vectors := 1; vectors < k.vectors; vectors++ {
		name := fmt.Sprintf("width%d", vectors)
		build.CMPQ(cols, operand.Imm(uint64(k.lanes)))
		build.JG(operand.LabelRef(name + "_wider"))
		k.panel(name, vectors, k.mask(cols), work)
		end()
		build.Label(name + "_wider")
		build.SUBQ(operand.Imm(uint64(k.lanes)), cols)
	}
	k.panel("widest", k.vectors, k.mask(cols), work)
	end()
}

// panel walks down the rows in whole tiles, then finishes with one shorter tile.
func (k kernel) panel(name string, vectors int, mask operand.Op, work tileWork) {
	label := func(height int) string { return fmt.Sprintf("%s_rows%d", name, height) }
	for height := tileRows; height > 0; height-- {
		build.Label(label(height))
		build.CMPQ(k.rows, operand.Imm(uint64(height)))
		build.JL(operand.LabelRef(label(height - 1)))
		work(label(height)+"_step", tile{k, height, vectors, mask})
		if height < tileRows {
			build.JMP(operand.LabelRef(label(0)))
			continue
		}
		for range tileRows / 2 {
			build.LEAQ(operand.Mem{Base: k.a, Index: k.aRowStep, Scale: 2}, k.a)
		}
		build.SUBQ(operand.Imm(tileRows), k.rows)
		build.JMP(operand.LabelRef(label(height)))
	}
	build.Label(label(0))
}

func main() {
	build.ConstraintExpr("!purego")
	narrow, wide := avx2(), avx512()
	for _, set := range []instructionSet{narrow, wide, narrow512()} {
		emitProduct(set)
		emitSubstitution(set)
	}
	emitRecurrence(narrow)
	emitRecurrence(wide)
	emitNarrowingAVX512()
	emitSingleAVX512(wide)
	emitNarrowingAVX2()
	emitSingleAVX2(narrow)
	emitCopy()
	emitTransposition()
	emitDot()
	emitSteps()
	emitShift()
	build.Generate()
}

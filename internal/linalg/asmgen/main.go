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

// instructionSet is what differs between the two kernels.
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

func emit(set instructionSet) {
	build.TEXT("panel"+set.name, attr.NOSPLIT, signature)
	build.Pragma("noescape")
	build.Doc(fmt.Sprintf("panel%s adds alpha·A·B to C, for 1 to %d columns and a depth of at least 1.", set.name, set.lanes*set.vectors))
	k := kernel{set, argument("rows"), argument("a"), byteStep("aRowStep"), byteStep("aColStep"),
		byteStep("bStride"), argument("c"), byteStep("cStride")}
	cols := argument("cols")
	if set.slowMask {
		build.CMPQ(cols, operand.Imm(uint64(set.lanes*set.vectors)))
		build.JNE(operand.LabelRef("ragged"))
		k.panel("full", set.vectors, nil)
		build.Label("ragged")
	}
	for vectors := 1; vectors < set.vectors; vectors++ {
		name := fmt.Sprintf("width%d", vectors)
		build.CMPQ(cols, operand.Imm(uint64(set.lanes)))
		build.JG(operand.LabelRef(name + "_wider"))
		k.panel(name, vectors, set.mask(cols))
		build.Label(name + "_wider")
		build.SUBQ(operand.Imm(uint64(set.lanes)), cols)
	}
	k.panel("widest", set.vectors, set.mask(cols))
}

// panel walks down the rows in whole tiles, then finishes with one shorter tile.
func (k kernel) panel(name string, vectors int, mask operand.Op) {
	label := func(height int) string { return fmt.Sprintf("%s_rows%d", name, height) }
	for height := tileRows; height > 0; height-- {
		build.Label(label(height))
		build.CMPQ(k.rows, operand.Imm(uint64(height)))
		build.JL(operand.LabelRef(label(height - 1)))
		k.tile(label(height)+"_step", height, vectors, mask)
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
	build.VZEROUPPER()
	build.RET()
}

// tile sums over the depth in registers, then adds the sums to C and moves k.c past them.
func (k kernel) tile(loop string, height, vectors int, mask operand.Op) {
	// Vector registers are assigned by hand: AVX2 needs all 16, and avo cannot find that fit.
	vector := func(index int) reg.Register { return reg.Vector.Lookup(reg.Index(index), k.size) }
	broadcast := vector(0)
	load := func(base reg.Register, v int) reg.Register {
		from, to := operand.Mem{Base: base, Disp: 8 * k.lanes * v}, vector(1+v)
		if mask != nil && v == vectors-1 {
			k.maskedLoad(from, mask, to)
		} else {
			build.VMOVUPD(from, to)
		}
		return to
	}
	sums := make([]reg.Register, height*vectors)
	for i := range sums {
		sums[i] = vector(1 + vectors + i)
		k.zero(sums[i])
	}
	// One pointer reaches three rows of A through the scaled index.
	thirds := []reg.Register{build.GP64()}
	build.MOVQ(k.a, thirds[0])
	if height > 3 {
		thirds = append(thirds, build.GP64())
		build.LEAQ(operand.Mem{Base: k.a, Index: k.aRowStep, Scale: 2}, thirds[1])
		build.ADDQ(k.aRowStep, thirds[1])
	}
	b, depth := argument("b"), argument("depth")

	build.Label(loop)
	row := make([]reg.Register, vectors)
	for v := range row {
		row[v] = load(b, v)
	}
	for i := range height {
		entry := operand.Mem{Base: thirds[i/3]}
		if i%3 > 0 {
			entry = entry.Idx(k.aRowStep, uint8(i%3))
		}
		build.VBROADCASTSD(entry, broadcast)
		for v := range row {
			build.VFMADD231PD(row[v], broadcast, sums[i*vectors+v])
		}
	}
	for _, third := range thirds {
		build.ADDQ(k.aColStep, third)
	}
	build.ADDQ(k.bStride, b)
	build.DECQ(depth)
	build.JNE(operand.LabelRef(loop))

	build.VBROADCASTSD(operand.NewParamAddr("alpha", 24), broadcast)
	for i := range height {
		for v := range vectors {
			total, to := load(k.c, v), operand.Mem{Base: k.c, Disp: 8 * k.lanes * v}
			build.VFMADD231PD(sums[i*vectors+v], broadcast, total)
			if mask != nil && v == vectors-1 {
				k.maskedStore(total, mask, to)
			} else {
				build.VMOVUPD(total, to)
			}
		}
		build.ADDQ(k.cStride, k.c)
	}
}

func main() {
	build.ConstraintExpr("!purego")
	for _, set := range []instructionSet{avx2(), avx512()} {
		emit(set)
		emitSubstitution(set)
	}
	emitNarrowing()
	emitSingle()
	build.Generate()
}

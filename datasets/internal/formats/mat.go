package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/kindred/kindred/internal/table"
)

func init() { register(openMAT, ".mat") }

// The numbers below are those of MathWorks' "MAT-File Format", for level 5, which versions 5 to 7 write.
const (
	matHeaderSize, matTagSize = 128, 8
	matHDF5Version            = 0x0200

	miMatrix, miCompressed = 14, 15

	mxCell, mxStruct, mxObject, mxChar = 1, 2, 3, 4
	mxDouble, mxUint64, mxOpaque       = 6, 15, 17
	mxComplexFlag                      = 0x800

	// deepestMAT bounds the nesting of structs and cells, and mostMATVariables their members.
	deepestMAT, mostMATVariables = 16, 100_000
)

var matElements = map[uint32]element{
	1: {kind: 'i', size: 1}, 2: {kind: 'u', size: 1}, 3: {kind: 'i', size: 2},
	4: {kind: 'u', size: 2}, 5: {kind: 'i', size: 4},
	6: {kind: 'u', size: 4}, 7: {kind: 'f', size: 4}, 9: {kind: 'f', size: 8}, 12: {kind: 'i', size: 8},
	13: {kind: 'u', size: 8},
}

const objectAdvice = "objects, such as Simulink's output, a timeseries or a table, " +
	"can be read only by MATLAB: there, put their " +
	"numbers in vectors, as in t = out.tout; y = out.yout{1}.Values.Data; and save('log.mat', 't', 'y', '-v7')"

var errMATLayout = errors.New("a variable's parts do not fit together")

type matReader struct {
	workspace
	matParts
	// texts has the short strings, by name.
	texts     map[string]string
	variables int
}

func openMAT(request Request) (Table, error) {
	source := bufio.NewReader(io.NewSectionReader(request.File, 0, request.Size))
	header, err := readExactly(source, matHeaderSize)
	r := &matReader{matParts: matParts{source: source, order: binary.LittleEndian}, texts: map[string]string{}}
	if err == nil && string(header[126:]) == "MI" {
		r.order = binary.BigEndian
	} else if err != nil || string(header[126:]) != "IM" {
		return nil, errors.New("this is no MAT file of versions 5 to 7; in MATLAB or Octave, save it again with '-v7'")
	}
	if r.order.Uint16(header[124:]) == matHDF5Version {
		return nil,
			errors.New("this is a MAT file of version 7.3, which is HDF5; in MATLAB, load it and save it again with '-v7'")
	}
	for {
		tag, err := source.Peek(matTagSize)
		if len(tag) == 0 && err == io.EOF {
			r.nameRecorded()
			return r.table("MAT", request)
		}
		if err == nil && r.order.Uint32(tag) == miCompressed {
			_, size := r.tag()
			err = r.readCompressed(io.LimitReader(source, int64(size)))
			r.source = source
		} else {
			err = r.readMatrix("", 0)
		}
		if errors.Is(err, errTooLarge) {
			return nil, err
		} else if err != nil {
			return nil, damaged(err)
		}
	}
}

func (r *matReader) readCompressed(packed io.Reader) error {
	unpacked, err := zlib.NewReader(packed)
	if err != nil {
		return err
	}
	r.source = bufio.NewReader(unpacked)
	if err := r.readMatrix("", 0); err != nil {
		return err
	}
	// The checksum is verified at the end, before which there is at most some padding.
	if _, err := io.CopyN(io.Discard, r.source, matTagSize); err != io.EOF {
		return cmp.Or(err, errMATLayout)
	}
	_, err = io.Copy(io.Discard, packed)
	return err
}

func matName(content []byte) string {
	const longest = 64
	name, _, _ := bytes.Cut(content[:min(len(content), longest)], []byte{0})
	return string(name)
}

// readMatrix reads a variable, or a member of one, which is then given its name. A member with none is passed over.
func (r *matReader) readMatrix(name string, depth int) error {
	kind, size := r.tag()
	end := r.read + size
	switch {
	case r.err == nil && kind != miMatrix:
		return errMATLayout
	case r.err != nil || size == 0:
		return r.err
	case end > largestUnpacked:
		return errTooLarge
	case r.variables > 2*mostMATVariables || depth > deepestMAT:
		return fmt.Errorf("it has over %d variables, or nests them over %d deep", 2*mostMATVariables, deepestMAT)
	}
	flags := r.integers()[0]
	class, shape := flags&0xff, []int{1}
	if class != mxOpaque {
		shape = r.integers()
	}
	// A variable with no name is the store of the file's objects.
	if _, ownName := r.next(); depth == 0 {
		name = matName(ownName)
	}
	if name != "" {
		r.variables++
	}
	count, bounded := countOf(shape)
	switch {
	case r.err != nil || r.read > end:
		return cmp.Or(r.err, errMATLayout)
	case class == mxObject || class == mxOpaque:
		r.advice = objectAdvice
	case class == mxChar:
		if text := r.text(); name != "" {
			r.texts[name] = text
		}
		end = r.read
	case class != mxCell && class != mxStruct && (class < mxDouble || class > mxUint64 || flags&mxComplexFlag != 0):
	case !bounded:
		return errTooLarge
	case class == mxCell:
		return r.readMembers(name, count, depth, func(i int) string { return fmt.Sprintf("%s{%d}", name, i+1) })
	case class == mxStruct:
		return r.readStruct(name, count, depth)
	default:
		return r.readNumbers(name, shape, count)
	}
	r.leave(name)
	r.take(end - r.read)
	return r.err
}

func (r *matReader) leave(name string) {
	if name != "" {
		r.unread = append(r.unread, name)
	}
}

func (r *matReader) readStruct(name string, count, depth int) error {
	width := r.integers()[0]
	_, fields := r.next()
	if r.err != nil || width <= 0 {
		return r.err
	}
	each := len(fields) / width
	return r.readMembers(name, count*each, depth, func(i int) string {
		field := matName(fields[i%each*width:][:width])
		if count == 1 {
			return name + "." + field
		}
		return fmt.Sprintf("%s(%d).%s", name, i/each+1, field)
	})
}

// readMembers passes over those of a cell array or struct that has more than could be columns, such as a note for each
// row.
func (r *matReader) readMembers(name string, count, depth int, nameOf func(int) string) error {
	if name == "" || count > table.MaxColumns || r.variables+count > mostMATVariables {
		r.leave(name)
		nameOf = func(int) string { return "" }
	}
	for i := range count {
		if err := r.readMatrix(nameOf(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *matReader) readNumbers(name string, shape []int, count int) error {
	kind, content := r.next()
	stored, known := matElements[kind]
	if r.err != nil || !known || len(content) != count*stored.size {
		return cmp.Or(r.err, errMATLayout)
	}
	stored.order = r.order
	rows, cols, flat := flatten(shape)
	if !flat || count == 0 || name == "" {
		r.leave(name)
		return nil
	}
	at := func(row, col int) float64 { return stored.number(content[(col*rows+row)*stored.size:]) }
	r.arrays = append(r.arrays, array{name: name, rows: rows, cols: cols, at: at})
	return nil
}

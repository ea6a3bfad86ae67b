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
)

func init() { register(openMAT, ".mat") }

// The numbers below are those of MathWorks' "MAT-File Format", for level 5, which versions 5 to 7 write.
const (
	matHeaderSize, matTagSize = 128, 8
	matHDF5Version            = 0x0200

	miMatrix, miCompressed = 14, 15

	mxCell, mxStruct, mxObject, mxDouble, mxUint64, mxOpaque = 1, 2, 3, 6, 15, 17
	mxComplexFlag                                            = 0x800

	// deepestMAT bounds the nesting of structs and cells, and mostMATVariables their members.
	deepestMAT, mostMATVariables = 16, 100_000
)

var matElements = map[uint32]element{
	1: {kind: 'i', size: 1}, 2: {kind: 'u', size: 1}, 3: {kind: 'i', size: 2}, 4: {kind: 'u', size: 2}, 5: {kind: 'i', size: 4},
	6: {kind: 'u', size: 4}, 7: {kind: 'f', size: 4}, 9: {kind: 'f', size: 8}, 12: {kind: 'i', size: 8}, 13: {kind: 'u', size: 8},
}

const objectAdvice = "objects, such as Simulink's output, a timeseries or a table, can be read only by MATLAB: there, put their " +
	"numbers in vectors, as in t = out.tout; y = out.yout{1}.Values.Data; and save('log.mat', 't', 'y', '-v7')"

var errMATLayout = errors.New("a variable's parts do not fit together")

type matReader struct {
	workspace
	order               binary.ByteOrder
	unpacked, variables int
}

func openMAT(request Request) (Table, error) {
	source := bufio.NewReader(io.NewSectionReader(request.File, 0, request.Size))
	header, err := readExactly(source, matHeaderSize)
	r := &matReader{order: binary.LittleEndian}
	if err == nil && string(header[126:]) == "MI" {
		r.order = binary.BigEndian
	} else if err != nil || string(header[126:]) != "IM" {
		return nil, errors.New("this is no MAT file of versions 5 to 7; in MATLAB or Octave, save it again with '-v7'")
	}
	if r.order.Uint16(header[124:]) == matHDF5Version {
		return nil, errors.New("this is a MAT file of version 7.3, which is HDF5; in MATLAB, load it and save it again with '-v7'")
	}
	for {
		if _, err := source.Peek(1); err == io.EOF {
			return r.table("MAT", request)
		}
		if err := r.readVariable(source, true); errors.Is(err, errTooLarge) {
			return nil, err
		} else if err != nil {
			return nil, damaged(err)
		}
	}
}

func (r *matReader) readVariable(source io.Reader, outermost bool) error {
	tag, err := readExactly(source, matTagSize)
	if err != nil {
		return err
	}
	kind, size := r.order.Uint32(tag), int(r.order.Uint32(tag[4:]))
	if kind == miCompressed && outermost {
		return r.readCompressed(io.LimitReader(source, int64(size)))
	}
	if kind != miMatrix {
		return errMATLayout
	}
	r.unpacked += size
	if r.unpacked > largestUnpacked {
		return errTooLarge
	}
	data, err := readExactly(source, size)
	if err != nil {
		return err
	}
	return r.readMatrix(&matParts{data: data, order: r.order}, "", 0)
}

func (r *matReader) readCompressed(packed io.Reader) error {
	unpacked, err := zlib.NewReader(packed)
	if err != nil {
		return err
	}
	if err := r.readVariable(unpacked, false); err != nil {
		return err
	}
	// The checksum is verified at the end, before which there is at most some padding.
	if _, err := io.CopyN(io.Discard, unpacked, matTagSize); err != io.EOF {
		return cmp.Or(err, errMATLayout)
	}
	_, err = io.Copy(io.Discard, packed)
	return err
}

// matParts is the tagged parts of a variable that are still to be read.
type matParts struct {
	data  []byte
	order binary.ByteOrder
	err   error
}

func (p *matParts) next() (kind uint32, content []byte) {
	if len(p.data) < matTagSize {
		p.err = errMATLayout
		return 0, nil
	}
	kind = p.order.Uint32(p.data)
	start, size := matTagSize, int(p.order.Uint32(p.data[4:]))
	if small := int(kind >> 16); small > 0 {
		// Up to four bytes share their tag.
		kind, start, size = kind&0xffff, 4, small
	}
	if start+size > len(p.data) {
		p.err = errMATLayout
		return 0, nil
	}
	content, p.data = p.data[start:start+size], p.data[min(len(p.data), (start+size+7)&^7):]
	return kind, content
}

func (p *matParts) integers() (values []int) {
	const most = 64
	_, content := p.next()
	for ; len(content) >= 4 && len(values) < most; content = content[4:] {
		values = append(values, int(int32(p.order.Uint32(content))))
	}
	if len(values) == 0 {
		p.err = errMATLayout
		return []int{0}
	}
	return values
}

func matName(content []byte) string {
	const longest = 64
	name, _, _ := bytes.Cut(content[:min(len(content), longest)], []byte{0})
	return string(name)
}

// readMatrix reads a variable, or a member of one, which is then given its name.
func (r *matReader) readMatrix(parts *matParts, name string, depth int) error {
	r.variables++
	if r.variables > mostMATVariables || depth > deepestMAT {
		return fmt.Errorf("it has over %d variables, or nests them over %d deep", mostMATVariables, deepestMAT)
	}
	if len(parts.data) == 0 {
		return nil
	}
	flags := parts.integers()[0]
	class, shape := flags&0xff, []int{1}
	if class != mxOpaque {
		shape = parts.integers()
	}
	_, ownName := parts.next()
	name = cmp.Or(name, matName(ownName))
	count, bounded := countOf(shape)
	switch {
	case parts.err != nil || name == "":
		// What has no name is the store of the file's objects.
		return parts.err
	case class == mxObject || class == mxOpaque:
		r.advice = objectAdvice
	case class != mxCell && class != mxStruct && (class < mxDouble || class > mxUint64 || flags&mxComplexFlag != 0):
	case !bounded:
		return errTooLarge
	case class == mxCell:
		return r.readMembers(parts, count, depth, func(i int) string { return fmt.Sprintf("%s{%d}", name, i+1) })
	case class == mxStruct:
		return r.readStruct(parts, name, count, depth)
	default:
		return r.readNumbers(parts, name, shape, count)
	}
	r.unread = append(r.unread, name)
	return nil
}

func (r *matReader) readStruct(parts *matParts, name string, count, depth int) error {
	width := parts.integers()[0]
	_, fields := parts.next()
	if parts.err != nil || width <= 0 {
		return parts.err
	}
	each := len(fields) / width
	return r.readMembers(parts, count*each, depth, func(i int) string {
		field := matName(fields[i%each*width:][:width])
		if count == 1 {
			return name + "." + field
		}
		return fmt.Sprintf("%s(%d).%s", name, i/each+1, field)
	})
}

func (r *matReader) readMembers(parts *matParts, count, depth int, nameOf func(int) string) error {
	for i := range count {
		kind, content := parts.next()
		if kind != miMatrix {
			return errMATLayout
		}
		if err := r.readMatrix(&matParts{data: content, order: r.order}, nameOf(i), depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *matReader) readNumbers(parts *matParts, name string, shape []int, count int) error {
	kind, content := parts.next()
	stored, known := matElements[kind]
	if !known || len(content) != count*stored.size {
		return errMATLayout
	}
	stored.order = r.order
	rows, cols, flat := flatten(shape)
	if !flat || count == 0 {
		r.unread = append(r.unread, name)
		return nil
	}
	at := func(row, col int) float64 { return stored.number(content[(col*rows+row)*stored.size:]) }
	r.arrays = append(r.arrays, array{name: name, rows: rows, cols: cols, at: at})
	return nil
}

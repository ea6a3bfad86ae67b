package formats

import (
	"cmp"
	"encoding/binary"
	"io"
	"unicode/utf16"
)

// matParts reads the tagged parts of variables in turn. It does not rely on the size that a variable claims for all of
// its parts, which Octave overstates where one is short text.
type matParts struct {
	source io.Reader
	order  binary.ByteOrder
	// read counts the bytes so far, unpacked.
	read int
	err  error
}

func (p *matParts) take(size int) (content []byte) {
	if p.read += size; p.err == nil && p.read > largestUnpacked {
		p.err = errTooLarge
	} else if p.err == nil {
		content, p.err = readExactly(p.source, size)
	}
	return content
}

func (p *matParts) tag() (kind uint32, size int) {
	if tag := p.take(matTagSize); p.err == nil {
		return p.order.Uint32(tag), int(p.order.Uint32(tag[4:]))
	}
	return 0, 0
}

func (p *matParts) next() (kind uint32, content []byte) {
	tag := p.take(matTagSize)
	if p.err != nil {
		return 0, nil
	}
	kind, size := p.order.Uint32(tag), int(p.order.Uint32(tag[4:]))
	if small := int(kind >> 16); small > 0 {
		// Up to four bytes share their tag.
		return kind & 0xffff, tag[4:][:min(small, 4)]
	}
	content = p.take(size)
	padding, _ := io.CopyN(io.Discard, p.source, int64(-size&7)) // The last part may have none.
	p.read += int(padding)
	return kind, content
}

func (p *matParts) integers() (values []int) {
	const most = 64
	_, content := p.next()
	for ; len(content) >= 4 && len(values) < most; content = content[4:] {
		values = append(values, int(int32(p.order.Uint32(content))))
	}
	if len(values) == 0 {
		p.err = cmp.Or(p.err, errMATLayout)
		return []int{0}
	}
	return values
}

// text reads the characters of a short string.
func (p *matParts) text() string {
	const longest, miUint16, miUTF16 = 400, 4, 17
	kind, content := p.next()
	content = content[:min(len(content), longest)]
	if kind != miUint16 && kind != miUTF16 {
		return string(content)
	}
	wide := make([]uint16, len(content)/2)
	for i := range wide {
		wide[i] = p.order.Uint16(content[2*i:])
	}
	return string(utf16.Decode(wide))
}

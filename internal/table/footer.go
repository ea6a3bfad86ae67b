package table

import (
	"bytes"
	"io"
	"slices"
)

// mostFooterLines bounds the totals and remarks that may follow the last row.
const mostFooterLines = 50

// likeFooter reports whether a line starts with a word, or is a ruler.
func (l *line) likeFooter(separator byte) bool {
	if c := l.text[0]; '0' <= c && c <= '9' || c == '-' && !bytes.HasPrefix(l.text, []byte("---")) {
		return false
	}
	return labelOf(bytes.TrimLeft(l.text, " "), separator) != nil ||
		bytes.HasPrefix(l.text, []byte("---")) || l.text[0] == '='
}

// withoutFooter cuts from a sample the last lines that start with words, if more rows before them do not.
func withoutFooter(sample []line, separator byte) []line {
	end := len(sample)
	for end > 0 && (sample[end-1].likeFooter(separator) || sample[end-1].commented()) {
		end--
	}
	count := len(sample) - end
	if count > min(end, mostFooterLines) ||
		slices.ContainsFunc(sample[end-count:end], func(l line) bool { return l.likeFooter(separator) }) {
		return sample
	}
	return sample[:end]
}

// endsInFooter reads on from a line that is like one. If rows follow after all, they are left to be read again,
// and the line is returned, since reading has overwritten it.
func (t *Table) endsInFooter(first *line) (*line, bool, error) {
	var ahead []line
	for l := first; ; {
		ahead = append(ahead, line{text: slices.Clone(l.text), number: l.number, ended: l.ended})
		if !l.likeFooter(t.Separator) && !l.commented() || len(ahead) > mostFooterLines {
			t.lines.held = slices.Concat(ahead[1:], t.lines.held)
			return &ahead[0], false, nil
		}
		var err error
		if l, err = t.nextFilled(); err == io.EOF {
			t.FooterLine = ahead[0].number
			return nil, true, nil
		} else if err != nil {
			return nil, false, err
		}
	}
}

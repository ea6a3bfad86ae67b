package formats

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/kindred/kindred/internal/table"
)

const (
	// A page is unpacked whole. Writers aim at 1 MB.
	largestPage, mostPageValues = 256 << 20, 32 << 20
	usualPageHeader             = 256
	// batchValues of each column stay within a core's cache.
	batchValues = 512
)

// parquetColumn is a place in one column of a Parquet file.
type parquetColumn struct {
	name         string
	source       io.ReaderAt
	file         *parquet.File
	index        int
	missing      []float64
	missingWords []string
	// tick is the seconds in a unit of a time, and dated says that it counts from 1970. Times are given less origin.
	tick                               float64
	dated, unsigned, holdsText, halves bool
	origin                             int64
	// divisor places a decimal's point.
	divisor float64

	group  int
	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	// doubles is the rest of a page that needs no conversion.
	doubles []float64
	batch   []parquet.Value
	// numbers has infinity for a word.
	numbers []float64
	at      int
}

func newParquetColumn(request Request, file *parquet.File, name string, leaf parquet.LeafColumn) *parquetColumn {
	c := &parquetColumn{
		name: name, source: request.File, file: file, index: leaf.ColumnIndex,
		missing: request.missingValues(), missingWords: request.Text.Missing,
	}
	kind := leaf.Node.Type().Kind()
	c.holdsText = kind == parquet.ByteArray || kind == parquet.FixedLenByteArray
	if kind == parquet.Int96 {
		c.tick, c.dated = 1e-9, true
	}
	if logical := leaf.Node.Type().LogicalType(); logical != nil {
		switch logical := logical.Value.(type) {
		case *format.TimestampType:
			c.tick, c.dated = logical.Unit.Value.Duration().Seconds(), true
		case *format.TimeType:
			c.tick = logical.Unit.Value.Duration().Seconds()
		case *format.DateType:
			c.tick, c.dated = (24 * time.Hour).Seconds(), true
		case *format.DecimalType:
			c.divisor, c.holdsText = math.Pow10(int(logical.Scale)), false
		case *format.Float16Type:
			c.halves, c.holdsText = true, false
		case *format.IntType:
			c.unsigned = !logical.IsSigned
		}
	}
	return c
}

func (c *parquetColumn) firstTicks() (int64, error) {
	ahead := *c
	defer ahead.close()
	for {
		if err := ahead.next(); err == io.EOF {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		if value := ahead.batch[ahead.at]; !value.IsNull() {
			return ticksOf(value), nil
		}
	}
}

func ticksOf(value parquet.Value) int64 {
	switch value.Kind() {
	case parquet.Int32:
		return int64(value.Int32())
	case parquet.Int96:
		// The nanoseconds of a day, and then that day in the Julian count.
		const julian1970 = 2_440_588
		parts := value.Int96()
		return (int64(parts[2])-julian1970)*int64(24*time.Hour) + int64(parts[1])<<32 + int64(parts[0])
	}
	return value.Int64()
}

func (c *parquetColumn) next() error {
	c.at++
	if c.at < len(c.numbers) {
		return nil
	}
	return c.refill()
}

func (c *parquetColumn) number() (float64, bool) {
	return c.numbers[c.at], !math.IsInf(c.numbers[c.at], 0)
}

func (c *parquetColumn) text() []byte {
	if c.holdsText {
		return c.batch[c.at].ByteArray()
	}
	return numberText(c.numbers[c.at])
}

// refill moves to the first of the next batch of values.
func (c *parquetColumn) refill() (err error) {
	defer survive(&err)
	for c.at = 0; ; {
		if count := min(len(c.doubles), batchValues); count > 0 {
			c.numbers, c.doubles = c.doubles[:count], c.doubles[count:]
			return nil
		}
		if c.reader != nil {
			c.batch = slices.Grow(c.batch[:0], batchValues)[:batchValues]
			if count, err := c.reader.ReadValues(c.batch); count > 0 {
				c.convert(c.batch[:count])
				return nil
			} else if err != io.EOF {
				return damaged(cmp.Or(err, io.ErrNoProgress))
			}
		}
		if err := c.turnPage(); err != nil {
			return err
		}
	}
}

func (c *parquetColumn) convert(values []parquet.Value) {
	c.numbers = slices.Grow(c.numbers[:0], len(values))[:len(values)]
	for i, value := range values {
		c.numbers[i] = c.numberOf(value)
		if c.missing != nil && slices.Contains(c.missing, c.numbers[i]) {
			c.numbers[i] = math.NaN()
		}
	}
}

func (c *parquetColumn) numberOf(value parquet.Value) float64 {
	switch kind := value.Kind(); {
	case kind == parquet.Double:
		return value.Double()
	case value.IsNull():
		return math.NaN()
	case kind == parquet.Float:
		return float64(value.Float())
	case c.tick > 0:
		return float64(ticksOf(value)-c.origin) * c.tick
	case kind == parquet.Boolean || c.unsigned && kind == parquet.Int32:
		return float64(value.Uint32())
	case c.unsigned:
		return float64(value.Uint64())
	case kind == parquet.Int32 || kind == parquet.Int64:
		return float64(ticksOf(value)) / cmp.Or(c.divisor, 1)
	case c.halves:
		return element{'f', 2, binary.LittleEndian}.number(value.ByteArray())
	case !c.holdsText:
		// A wide decimal is in two's complement, its high byte first.
		digits := value.ByteArray()
		whole := float64(int8(digits[0]))
		for _, digit := range digits[1:] {
			whole = whole*256 + float64(digit)
		}
		return whole / c.divisor
	}
	if number, isNumber := table.Number(value.ByteArray(), c.missingWords); isNumber {
		return number
	}
	return math.Inf(1)
}

func (c *parquetColumn) turnPage() (err error) {
	parquet.Release(c.page)
	c.page, c.reader, c.numbers = nil, nil, nil
	for c.page == nil {
		if c.pages == nil {
			if c.group == len(c.file.RowGroups()) {
				return io.EOF
			}
			if err := c.checkPages(c.file.Metadata().RowGroups[c.group].Columns[c.index].MetaData); err != nil {
				return err
			}
			c.pages, c.group = c.file.RowGroups()[c.group].ColumnChunks()[c.index].Pages(), c.group+1
		}
		if c.page, err = c.pages.ReadPage(); err == io.EOF {
			c.close()
		} else if err != nil {
			return damaged(err)
		}
	}
	if c.page.Type().Kind() == parquet.Double && c.page.Dictionary() == nil && c.page.NumNulls() == 0 && c.missing == nil {
		data := c.page.Data()
		c.doubles = data.Double()
	} else {
		c.reader = c.page.Values()
	}
	return nil
}

// checkPages reads the claims of a chunk's pages, since the library takes whatever memory they ask for.
func (c *parquetColumn) checkPages(chunk format.ColumnMetaData) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset > 0 {
		start = chunk.DictionaryPageOffset
	}
	for at, end := start, start+chunk.TotalCompressedSize; at < end; {
		var header format.PageHeader
		rest := io.NewSectionReader(c.source, at, end-at)
		buffered := bufio.NewReaderSize(rest, usualPageHeader)
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&header); err != nil ||
			header.CompressedPageSize < 0 {
			return damaged(cmp.Or(err, io.ErrUnexpectedEOF))
		}
		if max(header.UncompressedPageSize, header.CompressedPageSize) > largestPage ||
			max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues,
				header.DictionaryPageHeader.V.NumValues) > mostPageValues {
			return fmt.Errorf("a page of column %q unpacks to more than the limit of %d MB; write the file with smaller pages",
				c.name, largestPage>>20)
		}
		read, _ := rest.Seek(0, io.SeekCurrent)
		at += read - int64(buffered.Buffered()) + int64(header.CompressedPageSize)
	}
	return nil
}

func (c *parquetColumn) close() {
	parquet.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close() // Nothing was written, so nothing can be lost.
	}
	c.page, c.pages = nil, nil
}

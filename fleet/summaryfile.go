package fleet

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/atomicfile"
	"github.com/kindred/kindred/internal/fault"
)

const summaryFormat, summaryVersion = "kindred-summary", 2

type summaryFile struct {
	formatLabel
	Limits map[string]Limit `json:"limits,omitempty"`
	Digest *datasets.Digest `json:"digest"`
}

// SaveSummary writes a summary all at once, as JSON in gzip, whose checksum covers it.
// It replaces only a summary or an empty file.
func SaveSummary(path string, summary *Summary) error {
	if summary == nil || summary.digest == nil {
		return fault.Of(ErrSummary, "there is no summary")
	}
	label := formatLabel{summaryFormat, summaryVersion}
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	if err := errors.Join(json.NewEncoder(zipped).Encode(summaryFile{label, summary.digest.Layout.Limits, summary.digest}),
		zipped.Close()); err != nil {
		return err
	}
	return atomicfile.Summary.Write(path, file.Bytes())
}

// unpack measures a summary before it takes memory for it.
func unpack(packed []byte) ([]byte, error) {
	// Logs' numbers pack to a tenth at best, and constant ones to a fiftieth.
	const free, mostRatio = 256 << 20, 100
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errors.New("this is not a summary, or its start is damaged; make one with [Summarize]")
	}
	limit := min(max(free, mostRatio*int64(len(packed))), largestFile)
	size, err := io.Copy(io.Discard, io.LimitReader(zipped, limit+1))
	if err != nil {
		return nil, fmt.Errorf("the summary is damaged or cut short (%v); copy it or make it again", err)
	} else if size > limit {
		return nil,
			fmt.Errorf("it unpacks to more than the limit of %d MB, which is %d times its size, from %d MB up to %d GB",
				limit>>20, mostRatio, free>>20, largestFile>>30)
	}
	text := make([]byte, size)
	if err = zipped.Reset(bytes.NewReader(packed)); err == nil {
		_, err = io.ReadFull(zipped, text)
	}
	return text, cmp.Or(err, checkDensity(text))
}

// LoadSummary reads what [SaveSummary] wrote, in this release or an earlier one.
func LoadSummary(path string) (*Summary, error) {
	packed, err := readSaved(path, ErrSummary)
	if err != nil {
		return nil, err
	}
	text, err := unpack(packed)
	if err != nil {
		return nil, fault.Wrap(ErrSummary, path, err)
	}
	var content summaryFile
	switch err := json.Unmarshal(text, &content.formatLabel); {
	case err != nil || content.Format != summaryFormat:
		return nil, fault.Of(ErrSummary, "%s: this is not a summary; make one with [Summarize]", path)
	case content.Version > summaryVersion:
		return nil, fault.Of(ErrSummary, "%s: the summary has format version %d, and this release reads up to version %d; "+
			"install a newer release", path, content.Version, summaryVersion)
	}
	if err := json.Unmarshal(text, &content); err != nil || content.Digest == nil {
		return nil, fault.Of(ErrSummary, "%s: the summary is damaged: %v", path, cmp.Or(err, errors.New("it has no runs")))
	}
	content.Digest.Name, content.Digest.Layout.Limits = path, content.Limits
	return &Summary{digest: content.Digest}, nil
}

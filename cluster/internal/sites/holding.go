package sites

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/remote"
	"github.com/kindred/kindred/internal/rounds"
)

// reading says which logs a fit is on, and how to read them.
type reading struct {
	Logs     datasets.Files
	Settings fleet.Settings
	Plan     remote.Plan
}

// holding is a site's logs as one fit sees them.
type holding struct {
	reading string
	census  census
	plants  rounds.Plants
	courier errand.Courier
	used    time.Time
}

// hold returns the logs that a question is on. It reads them unless it holds those of the question's fingerprint.
func (s *site) hold(ctx context.Context, q question) (*holding, error) {
	// A fit reads its logs by a few plans, and goes back only to the last two.
	const longestIdle, mostHeld = 5 * time.Minute, 6
	s.mutex.Lock()
	defer s.mutex.Unlock()
	at := slices.IndexFunc(s.held, func(h *holding) bool { return h.reading == q.Reading && h.census.Fingerprint == q.Fingerprint })
	if at >= 0 {
		s.held[at].used = time.Now()
		return s.held[at], nil
	}
	s.held = slices.DeleteFunc(s.held, func(h *holding) bool { return h.reading == q.Reading || time.Since(h.used) > longestIdle })
	slices.SortFunc(s.held, func(a, b *holding) int { return b.used.Compare(a.used) })
	s.held = slices.Delete(s.held, min(len(s.held), mostHeld-1), len(s.held))
	var r reading
	if err := json.Unmarshal([]byte(q.Reading), &r); err != nil {
		return nil, err
	}
	held, err := s.read(ctx, r)
	if err != nil {
		return nil, err
	}
	held.reading, held.used, s.held = q.Reading, time.Now(), append(s.held, held)
	return held, nil
}

// fingerprintOf hashes the files themselves, since their sums are not the same on every processor.
func fingerprintOf(files datasets.Files) (string, error) {
	paths, err := files.List()
	if err != nil {
		return "", err
	}
	if files.Manifest != "" {
		paths = append(paths, files.Manifest)
	}
	hash := sha256.New()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		size, err := io.Copy(hash, file)
		fmt.Fprintln(hash, path, size)
		if errors.Join(err, file.Close()) != nil {
			return "", fmt.Errorf("%s: cannot be read to its end", path)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}

func (s *site) read(ctx context.Context, r reading) (*holding, error) {
	if err := s.confine(r.Logs); err != nil {
		return nil, err
	}
	logs, err := datasets.Open(r.Logs)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	fingerprint, err := fingerprintOf(r.Logs)
	if err != nil {
		return nil, err
	}
	served, err := fleet.ServeRemote(ctx, remote.Site{Logs: logs, Plan: r.Plan}, r.Settings)
	if err != nil {
		return nil, err
	}
	counted := census{
		Layout: served.Layout, Reading: served.Reading, Fingerprint: fingerprint, Size: served.Size,
		Names: served.Names, Runs: served.Runs,
	}
	counted.Plants, counted.AllRuns = len(served.Names), len(served.Runs)
	return &holding{census: counted, plants: served.Plants, courier: served.Courier}, nil
}
